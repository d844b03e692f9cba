package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
)

// listUses compiles a script to see which topics it needs. A topic that may not be read for its columns is taken for an empty one.
func listUses(ctx context.Context, script string, config Config) (uses entry.Uses, err error) {
	r := &run{Config: config, listing: true, impatient: true}
	defer r.disconnect()
	if err := r.checkConfig(); err != nil {
		return uses, err
	}
	// What earlier runs stored names no other topics, and needs ACLs of its own.
	compiled, err := r.compile(ctx, script, sql.Env{
		Postpones: func(string) bool { return true }, Stored: func(string, string) (sql.Definition, bool) { return sql.Definition{}, false },
	}, false)
	uninferred := func(topic string) {
		uses.Add(entry.TopicUse{Name: topic, Read: true})
		uses.Unknown = fmt.Sprintf("the columns of %s could not be inferred", topic)
	}
	if none, is := errors.AsType[*sql.NoRecords](err); is && none.Expected {
		uninferred(none.Topic)
		return uses, nil
	} else if err != nil {
		return uses, err
	}
	for _, q := range compiled.Queries {
		for _, s := range q.Sources {
			if _, isInput := r.inputName(s.Stream, nil); !isInput && s.Options.Path == "" {
				uses.Add(entry.TopicUse{Name: s.Options.Topic, Read: true, Create: s.Options.Partitions > 0 && q.Target != nil})
			}
		}
		if q.Target != nil {
			uses.Add(entry.TopicUse{Name: q.Target.Options.Topic, Write: true, Create: true})
		}
	}
	for _, p := range compiled.Postponed {
		if p.Writer == "" {
			uninferred(p.Topic)
		} else {
			uses.Add(entry.TopicUse{Name: p.Topic, Read: true})
		}
		uses.Add(entry.TopicUse{Name: p.Target, Write: true, Create: true})
	}
	return uses, nil
}

// asEmpty lets a listing go on past a topic that it may not read.
func (r *run) asEmpty(err error) *sql.NoRecords {
	if denied, is := errors.AsType[*kafka.Denied](err); is && r.listing {
		return &sql.NoRecords{Topic: denied.Name, Expected: true}
	}
	return nil
}
