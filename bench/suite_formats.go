package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/weir/weir/bench/internal/workload"
)

// An encoding is a format of the input. Its header is the Schema Registry's framing.
type encoding struct {
	name, header string
	append       func(workload.Stream, []byte, workload.Event) []byte
}

var encodings = []encoding{
	{"JSON", "", workload.Stream.AppendJSON},
	{"Avro", "\x00\x00\x00\x00\x01", workload.Stream.AppendAvro},
	{"Protobuf", "\x00\x00\x00\x00\x02\x00", workload.Stream.AppendProtobuf},
}

func suiteFormats(ctx context.Context, b *bench) error {
	narrow, wide := b.stream(b.records), b.stream(b.records/10)
	wide.Wide = true
	if err := b.compareFormats(ctx, "three fields", narrow); err != nil {
		return err
	}
	return b.compareFormats(ctx, "about 30 fields, three used", wide)
}

func (b *bench) compareFormats(ctx context.Context, shape string, s workload.Stream) error {
	registry := serveSchemas(s)
	defer registry.Close()
	var contenders []contender
	for _, e := range encodings {
		contenders = append(contenders, b.weirOnEncoding(e, job{s, reference}, registry.URL))
	}
	m, err := b.compare(ctx, "Formats: "+shape, "The reference query, Kafka to Kafka. Its output is JSON.", contenders...)
	for i := 1; i < len(m) && err == nil; i++ {
		b.results.AtMost(fmt.Sprintf("CPU on %s against JSON, %s", encodings[i].name, shape), m[i].CPU.Seconds()/m[0].CPU.Seconds(), 1, "x")
	}
	return err
}

// serveSchemas is as much of a Schema Registry as a reader needs.
func serveSchemas(s workload.Stream) *httptest.Server {
	routes := http.NewServeMux()
	for id, schema := range map[int]map[string]string{1: {"schema": s.AvroSchema()}, 2: {"schemaType": "PROTOBUF", "schema": s.ProtobufSchema()}} {
		routes.HandleFunc(fmt.Sprint("GET /schemas/ids/", id), func(w http.ResponseWriter, _ *http.Request) {
			if err := json.NewEncoder(w).Encode(schema); err != nil {
				log.Printf("serving a schema: %v", err)
			}
		})
	}
	return httptest.NewServer(routes)
}

func (b *bench) weirOnEncoding(e encoding, j job, registry string) contender {
	return contender{e.name, func(ctx context.Context, dir string) (m measurement, err error) {
		input, err := b.encodedTopic(ctx, e, j.stream)
		if err != nil {
			return m, err
		}
		return b.measureOnTopic(ctx, dir, input, j, "--schema-registry", registry)
	}}
}

func (b *bench) encodedTopic(ctx context.Context, e encoding, s workload.Stream) (string, error) {
	key := [2]any{e.name, s}
	if topic, ok := b.topics[key]; ok {
		return topic, nil
	}
	topic, err := b.newTopic(ctx, "words")
	if err != nil {
		return "", err
	}
	b.topics[key] = topic
	return topic, b.broker.LoadValues(ctx, topic, s.Records, func(dst []byte, i int) ([]byte, uint64) {
		event := s.Event(i)
		return e.append(s, append(dst, e.header...), event), uint64(event.Word)
	})
}
