package engine

import (
	"github.com/weir/weir/sql"
)

// wire makes a task of each query, and connects it to its input and to the queries around it.
func (r *run) wire(script *sql.Script) error {
	files, err := r.openInputs(script)
	if err != nil {
		return err
	}
	byQuery := map[*sql.Query]*task{}
	for _, q := range script.Queries {
		t := newTask(r, q)
		t.file = files[q.Source]
		for _, w := range q.Source.Writers {
			t.writers = append(t.writers, byQuery[w])
		}
		switch name := q.Source.Name; {
		case t.file != nil && len(t.writers) > 0:
			return invalidf("--input: stream %s is written by query %s, so it cannot also come from a file", name, t.writers[0].query.Name)
		case t.file != nil && t.file.pipe != nil:
			t.links = []*link{t.file.pipe.subscribe(t)}
		case t.file == nil && len(r.Brokers) == 0 && len(t.writers) == 0:
			return invalidf("stream %s has no source: give --brokers HOST:PORT to read its topic, or --input %[1]s=FILE", name)
		}
		for _, w := range t.writers {
			if len(r.Brokers) == 0 {
				t.links = append(t.links, w.readers.subscribe(t))
			}
		}
		byQuery[q], r.tasks = t, append(r.tasks, t)
	}
	return nil
}
