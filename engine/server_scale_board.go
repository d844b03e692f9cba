package engine

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/engine/internal/scale"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/state"
)

const (
	scaleKind     = "scale"
	decisionKey   = "wanted"
	readingPrefix = "load/"
)

// scaleBoard is a server's copy of the topic where servers report their load and the leader its
// decision, which so outlives it. The topic is created by the first record.
type scaleBoard struct {
	run      *run
	topic    kafka.Topic
	offset   int64
	producer *kafka.Producer

	decision scale.Decision
	reports  map[string]loadReport
}

// loadReport is timed by the clock of its reader, so that clocks need not agree.
type loadReport struct {
	scale.Reading
	heard time.Time
}

func (b *scaleBoard) read(ctx context.Context) error {
	client := b.run.client
	topic, err := client.Topic(ctx, b.run.name(scaleKind, ""))
	if err != nil {
		return err
	}
	if topic.ID() != b.topic.ID() || b.reports == nil {
		b.offset, b.reports = 0, map[string]loadReport{}
	}
	if b.topic = topic; !topic.Exists() {
		return nil
	}
	ends, err := client.Ends(ctx, topic, kafka.Uncommitted)
	if err != nil || ends[0] <= b.offset {
		return err
	}
	starts, err := client.Starts(ctx, topic)
	if err != nil {
		return err
	}
	return client.Scan(ctx, topic, []int64{max(b.offset, starts[0])}, ends[:1], kafka.Uncommitted, func(_ int, list *record.List) error {
		for _, r := range list.Records {
			b.apply(list.Bytes(r.Key), list.Bytes(r.Value))
			b.offset = r.Offset + 1
		}
		return nil
	})
}

// apply passes over a record that it cannot read: a missing report only puts decisions off.
func (b *scaleBoard) apply(key, sealed []byte) {
	node, isReport := strings.CutPrefix(string(key), readingPrefix)
	payload, err := state.Unseal(key, sealed)
	report, decision := loadReport{heard: time.Now()}, scale.Decision{}
	switch {
	case isReport && err == nil && json.Unmarshal(payload, &report.Reading) == nil:
		b.reports[node] = report
	case isReport:
		delete(b.reports, node)
	case string(key) == decisionKey && err == nil && json.Unmarshal(payload, &decision) == nil:
		if b.decision = decision; decision.At.After(report.heard) {
			b.decision.At = report.heard
		}
	}
}

// readings gives one for each member, or none if some member has not been heard from since a time.
func (b *scaleBoard) readings(members []string, self string, own scale.Reading, since time.Time) (all []scale.Reading) {
	for _, node := range members {
		if report := b.reports[node]; node == self {
			all = append(all, own)
		} else if report.heard.After(since) {
			all = append(all, report.Reading)
		} else {
			return nil
		}
	}
	return all
}

func (b *scaleBoard) report(ctx context.Context, node string, r scale.Reading) error {
	return b.write(ctx, readingPrefix+node, r)
}

func (b *scaleBoard) decide(ctx context.Context, d scale.Decision) error {
	err := b.write(ctx, decisionKey, d)
	if err == nil {
		b.decision = d
	}
	return err
}

// forgetOthers deletes the reports of servers that have gone.
func (b *scaleBoard) forgetOthers(ctx context.Context, members []string) error {
	for node := range b.reports {
		if !slices.Contains(members, node) {
			if err := b.write(ctx, readingPrefix+node, nil); err != nil {
				return err
			}
			delete(b.reports, node)
		}
	}
	return nil
}

// write deletes the key if the content is nil.
func (b *scaleBoard) write(ctx context.Context, key string, content any) (err error) {
	client := b.run.client
	if !b.topic.Exists() {
		if b.topic, err = client.Ensure(ctx, b.run.name(scaleKind, ""), 1, internalConfig(scaleKind)); err != nil {
			return err
		}
	}
	var sealed []byte
	if content != nil {
		payload, err := json.Marshal(content)
		if err != nil {
			return err
		}
		sealed = state.Seal([]byte(key), payload)
	}
	if b.producer == nil {
		if b.producer, err = client.Producer(ctx); err != nil {
			return err
		}
	}
	if _, err = b.producer.SendOne(ctx, kafka.Address{Topic: b.topic.Name}, time.Now().UnixMilli(), []byte(key), sealed); err != nil {
		b.producer = nil
	}
	return err
}
