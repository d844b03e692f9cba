package topicio

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/internal/connectrow"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/registry"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/suggest"
)

var errEnough = errors.New("enough records")

// Dump prints a topic's committed records, one per line.
type Dump struct {
	Topic          string
	FromEnd, ToEnd bool
	Limit          int // 0: none
	Keys           bool
	// Unwrap prints only the payloads of Kafka Connect's envelopes.
	Unwrap bool
	// Escape makes control characters harmless, for a terminal.
	Escape bool
	// Registry, which may be nil, has the schemas of framed records. Notice is told of the first that cannot be read, and of waits.
	Registry *registry.Client
	Notice   func(message string)

	reader    *format.TextReader
	envelopes connectrow.Printer
	absent    map[uint32]bool
	said      bool
}

// Run prints until the end or the limit, or else until the context ends.
func (d *Dump) Run(ctx context.Context, client *kafka.Client, out io.Writer) error {
	topic, err := client.Topic(ctx, d.Topic)
	if err != nil {
		return kafka.Needing(kafka.Read, err)
	}
	if !topic.Exists() {
		return d.missing(ctx, client)
	}
	from, err := client.Starts(ctx, topic)
	if err != nil {
		return err
	}
	to, err := client.Ends(ctx, topic, kafka.Committed)
	if err != nil {
		return err
	}
	if d.FromEnd {
		from = to
	}
	if !d.ToEnd {
		to = nil
	}
	d.reader = format.NewTextReader(format.Spec{}, d.Registry.Schemas())
	var text []byte
	printed := 0
	err = client.Scan(ctx, topic, from, to, kafka.Committed, func(_ int, list *record.List) (enough error) {
		text, d.absent = text[:0], map[uint32]bool{}
		for _, r := range list.Records {
			if text, err = d.appendRecord(ctx, text, list.Bytes(r.Key), list.Bytes(r.Value)); err != nil {
				return err
			}
			if printed++; printed == d.Limit {
				enough = errEnough
				break
			}
		}
		if _, err := out.Write(text); err != nil {
			return err
		}
		return enough
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (d *Dump) appendRecord(ctx context.Context, dst, key, value []byte) (_ []byte, err error) {
	if d.Keys {
		if key, err = d.unframe(ctx, key); err != nil {
			return dst, err
		}
		dst = append(d.appendField(dst, key), '\t')
	}
	value, err = d.unframe(ctx, value)
	return append(d.appendField(dst, value), '\n'), err
}

// unframe gives as JSON a field that is framed or to be unwrapped, and any other as it is.
func (d *Dump) unframe(ctx context.Context, field []byte) (text []byte, err error) {
	if d.Unwrap {
		if payload, err := d.envelopes.Append(nil, field); err == nil {
			return payload, nil
		}
	}
	if !format.IsFramed(field) || !format.Likely(format.IDOf(field)) {
		return field, nil
	}
	flaw, err := d.Registry.Resolve(ctx, d.Notice, d.absent, func() (err error) {
		text, err = d.reader.Text(field)
		return err
	})
	switch {
	case err != nil || flaw == nil:
		return text, err
	case d.said:
	case d.Registry == nil:
		d.Notice("some records seem to be in a Schema Registry's framing; give --schema-registry URL to print them as JSON")
	default:
		d.Notice(fmt.Sprintf("framed records that cannot be read are printed as they are; of the first, %v", flaw))
	}
	d.said = true
	return field, nil
}

func (d *Dump) appendField(dst, field []byte) []byte {
	switch {
	case field == nil:
		return append(dst, "null"...)
	case d.Escape:
		return render.AppendSafe(dst, field)
	}
	return append(dst, field...)
}

func (d *Dump) missing(ctx context.Context, client *kafka.Client) error {
	names, err := client.TopicNames(ctx)
	if err != nil {
		return err
	}
	if near := suggest.Nearest(d.Topic, names); near != "" {
		return fmt.Errorf("there is no topic %s; the nearest is %s", d.Topic, near)
	}
	return fmt.Errorf("there is no topic %s", d.Topic)
}
