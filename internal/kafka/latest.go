package kafka

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/weir/weir/internal/record"
)

// Message is a record with its own bytes.
type Message struct {
	Timestamp  int64
	Key, Value []byte
}

// Latest returns up to n of a topic's last committed records, oldest first, and the offsets after them.
// It gives fewer if they are very large, or far apart.
func (c *Client) Latest(ctx context.Context, topic Topic, n int) (latest []Message, ends []int64, err error) {
	const maxBytes, widenings = 16 << 20, 4
	starts, err := c.Starts(ctx, topic)
	if err != nil {
		return nil, nil, err
	}
	if ends, err = c.Ends(ctx, topic, Committed); err != nil || n == 0 {
		return nil, ends, err
	}
	// Markers and aborted records take offsets too, so a first guess can fall short.
	for try, span := 0, int64(2*n); try < widenings; try, span = try+1, 4*span {
		from, size := make([]int64, len(ends)), 0
		for p := range from {
			from[p] = max(starts[p], ends[p]-span)
		}
		latest = latest[:0]
		err = c.Scan(ctx, topic, from, ends, Committed, func(_ int, list *record.List) error {
			for _, r := range list.Records {
				m := Message{r.Timestamp, bytes.Clone(list.Bytes(r.Key)), bytes.Clone(list.Bytes(r.Value))}
				latest, size = append(latest, m), size+len(m.Key)+len(m.Value)
			}
			slices.SortStableFunc(latest, func(a, b Message) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
			for len(latest) > n || size > maxBytes && len(latest) > 1 {
				size -= len(latest[0].Key) + len(latest[0].Value)
				latest[0], latest = Message{}, latest[1:]
			}
			return nil
		})
		if err != nil || len(latest) == n || size > maxBytes/2 || slices.Equal(from, starts) {
			break
		}
	}
	return latest, ends, err
}
