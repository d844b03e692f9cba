package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/internal/api"
)

// explained makes a sentence of a status's clause, adding what the queries upstream have to do with it. statusOf is nil for those unknown.
func explained(q api.Query, c *catalog.Catalog, statusOf func(name string) *api.Query) api.Query {
	if q.State == api.Running && !strings.HasPrefix(q.WaitingFor, waitsForBrokers) {
		q.WaitingFor += cmp.Or(stoppedWriter(&q, c, statusOf), silentWriter(&q, c, statusOf))
	}
	q.WaitingFor = sentence(q.WaitingFor)
	return q
}

// upstreamOf is a query, and then those that feed it by any route, the nearest first.
func upstreamOf(c *catalog.Catalog, name string) []string {
	names := []string{name}
	for i := 0; i < len(names) && c.Queries[names[i]] != nil; i++ {
		for _, topic := range c.Queries[names[i]].Meaning.Sources() {
			for _, w := range c.Writers(topic) {
				if !slices.Contains(names, w.Name) {
					names = append(names, w.Name)
				}
			}
		}
	}
	return names
}

// stoppedWriter follows the chain up from a query that waits, to the one that is the cause.
func stoppedWriter(q *api.Query, c *catalog.Catalog, statusOf func(string) *api.Query) string {
	if !strings.Contains(q.WaitingFor, "waits") {
		return ""
	}
	for _, name := range upstreamOf(c, q.Name)[1:] {
		if writer := statusOf(name); writer != nil && writer.State == api.Unknown {
			return fmt.Sprintf("; upstream, the server of query %s does not answer", name)
		} else if writer != nil && writer.State != api.Running {
			return fmt.Sprintf("; upstream, query %s is %s", name, writer.State)
		}
	}
	return ""
}

// silentWriter follows the chain up from a query that has had no record, to the first that has had some or has no writer.
func silentWriter(q *api.Query, c *catalog.Catalog, statusOf func(string) *api.Query) (said string) {
	for range c.Queries { // there is no cycle, but the statuses may be of different moments
		if q.Records.Read > 0 || !strings.HasPrefix(q.WaitingFor, "it waits for the first record") {
			break
		}
		writers := upstreamOf(c, q.Name)[1:]
		if len(writers) == 0 {
			break
		} else if q = statusOf(writers[0]); q == nil || q.Records.Rows > 0 {
			break
		}
		said = fmt.Sprintf("; upstream, query %s has written no row: %s", q.Name, q.WaitingFor)
	}
	return said
}
