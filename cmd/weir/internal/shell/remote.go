package shell

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/present"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/sql"
)

// Remote is a session with a server. The server keeps no sessions, so each statement goes after the SETs so far.
type Remote struct {
	Client *api.Client
	Output present.Output
	Set    map[string]string
	Until  string

	sets []string
}

// Do runs a SELECT, and submits anything else.
func (r *Remote) Do(ctx context.Context, s sql.Statement) error {
	return after(r.sets, s.Text, func(script string) error {
		if s.Kind == sql.Select {
			events := r.Output.NewEvents()
			selection := api.Selection{SQL: script, Set: r.Set, Until: r.Until, Bounds: r.Output.Format == render.Table}
			if err := r.Client.Select(ctx, selection, events.Add); err != nil {
				return errors.Join(err, events.Close())
			}
			return events.Close()
		}
		outcome, err := r.Client.Submit(ctx, api.Script{SQL: script, Set: r.Set, DryRun: s.Kind == sql.Set})
		if err != nil {
			return err
		}
		if s.Kind == sql.Set {
			r.sets = append(r.sets, s.Text)
		}
		return r.Output.Answers(outcome)
	})
}

// Names asks the server each time, since others change its catalog too. If it fails, there are none.
func (r *Remote) Names(ctx context.Context, _ func(string) bool) Names {
	names := Names{Streams: map[string][]string{}}
	streams, _ := r.Client.Streams(ctx)
	for _, s := range streams {
		var columns []string
		for _, c := range s.Columns {
			columns = append(columns, c.Name)
		}
		names.Streams[s.Name] = columns
	}
	shown, _ := r.Client.Submit(ctx, api.Script{SQL: "SHOW TABLES; SHOW VIEWS", DryRun: true})
	for _, answer := range shown.Answers {
		for _, row := range answer.Rows {
			var o struct{ Name, Columns string }
			if json.Unmarshal(row, &o) == nil {
				names.Streams[o.Name] = slices.DeleteFunc(strings.Split(o.Columns, ", "), func(c string) bool { return c == "" })
			}
		}
	}
	queries, _ := r.Client.Queries(ctx)
	for _, q := range queries {
		names.Queries = append(names.Queries, q.Name)
	}
	return names
}

// Look does what weir status and weir inspect do.
func (r *Remote) Look(ctx context.Context, command, query string) error {
	switch {
	case command == "inspect":
		inspection, err := r.Client.Inspect(ctx, query, api.InspectOptions{})
		if err != nil {
			return err
		}
		return r.Output.Inspection(inspection)
	case query != "":
		status, err := r.Client.Query(ctx, query)
		if err != nil {
			return err
		}
		return r.Output.Status(status)
	}
	queries, err := r.Client.Queries(ctx)
	if err != nil {
		return err
	}
	return r.Output.Overview(queries)
}
