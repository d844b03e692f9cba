package engine

import (
	"slices"

	"github.com/weir/weir/sql"
)

// wire makes a task of each query, and connects it to its inputs and to the queries around it.
func (r *run) wire(script *sql.Script) error {
	files, err := r.openInputs(script)
	if err != nil {
		return err
	}
	byQuery, histories := map[*sql.Query]*task{}, map[*sql.Stream]*historyFiles{}
	for _, q := range script.Queries {
		t := newTask(r, q)
		for _, in := range t.inlets {
			for _, w := range in.Writers {
				in.writers = append(in.writers, byQuery[w])
			}
			if err := in.connect(files[in.Stream]); err != nil {
				return err
			}
		}
		t.findHistories(histories)
		if q.NeedsEnd != nil && !t.ends() {
			return invalid{q.NeedsEnd}
		}
		if err := t.checkFolder(); err != nil {
			return err
		}
		byQuery[q], r.tasks = t, append(r.tasks, t)
	}
	return r.checkFeeds()
}

func (in *inlet) connect(file *inputFile) error {
	t := in.task
	switch in.file = file; {
	case t.run.feeds(in.Stream):
		return in.connectFeeder()
	case file != nil && len(in.writers) > 0:
		return invalidf("--input: stream %s is written by query %s, so it cannot also come from a file", in.Name, in.writers[0].query.Name)
	case file != nil && file.pipe != nil:
		in.links = []*link{file.pipe.subscribe(t)}
	case file != nil && in.isTable():
		in.file = &inputFile{Input: file.Input, path: file.path, columns: file.columns, regular: true, identity: file.Stamp()}
		in.rereads = true
	case file == nil && in.StoodIn():
		return invalidf("--input: table %s and another stream go by the same name; spell each as it is declared", in.Name)
	case file == nil && len(t.run.Brokers) == 0 && len(in.writers) == 0:
		if t.run.isJob {
			return invalidf("stream %s has no source: name it in the Config's Feeds or Inputs, or give Brokers to read its topic", in.Name)
		}
		return invalidf("stream %s has no source: give --brokers HOST:PORT to read its topic, or --input %[1]s=FILE", in.Name)
	}
	for _, w := range in.writers {
		if len(t.run.Brokers) == 0 {
			in.links = append(in.links, w.readers.subscribe(t))
		}
	}
	return in.checkFormats()
}

// openFiles gives a served query's tables and histories their files, as they are now.
func (t *task) openFiles() error {
	t.findHistories(map[*sql.Stream]*historyFiles{})
	script := &sql.Script{Queries: []*sql.Query{t.query}}
	for _, in := range t.inlets {
		script.Streams = append(script.Streams, in.Stream)
	}
	t.run.opened = nil
	files, err := t.run.openInputs(script)
	for _, in := range t.inlets {
		if err == nil {
			err = in.connect(files[in.Stream])
		}
	}
	return err
}

// ends reports whether the query's input will come to an end.
func (t *task) ends() bool {
	return !slices.ContainsFunc(t.inlets, func(in *inlet) bool {
		if in.isTable() || in.file != nil || in.feeder != nil || t.run.Until == UntilEnd {
			return false
		}
		return len(in.writers) == 0 || slices.ContainsFunc(in.writers, func(w *task) bool { return !w.ends() })
	})
}
