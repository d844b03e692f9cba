package topicio

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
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
	// Escape makes control characters harmless, for a terminal.
	Escape bool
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
	var text []byte
	printed := 0
	err = client.Scan(ctx, topic, from, to, kafka.Committed, func(_ int, list *record.List) (enough error) {
		text = text[:0]
		for _, r := range list.Records {
			if d.Keys {
				text = append(d.appendField(text, list.Bytes(r.Key)), '\t')
			}
			text = append(d.appendField(text, list.Bytes(r.Value)), '\n')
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
