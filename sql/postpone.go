package sql

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// NoRecords is the error of Env.Infer for a topic that is empty, or does not exist.
type NoRecords struct {
	Topic string `json:"topic"`
	// Missing means that it does not exist, and Expected that it is reasonable to wait for it.
	Missing  bool `json:"-"`
	Expected bool `json:"-"`
	// Writer is the query that will give it its columns, if that is postponed too.
	Writer string `json:"writer,omitempty"`
	// Hint may name other topics.
	Hint string `json:"-"`
}

func (n *NoRecords) Error() string {
	switch {
	case n.Writer != "":
		return fmt.Sprintf("topic %s has no columns yet, since query %s, which writes it, waits for records", n.Topic, n.Writer)
	case !n.Expected:
		return "there is no topic " + n.Topic + n.Hint
	case n.Missing:
		return "topic " + n.Topic + " does not exist, so its columns cannot be inferred" + n.Hint
	}
	return "topic " + n.Topic + " is empty, so its columns cannot be inferred"
}

// Wait is what is known of an INSERT INTO that cannot be planned until a topic has columns.
type Wait struct {
	NoRecords
	// Target is the topic that it will write.
	Target string `json:"target"`
	// Folder is set if the target is one.
	Folder string `json:"folder,omitempty"`
}

// Postponed is such a statement. Its Definition uses nothing yet, and has all that was SET for it.
type Postponed struct {
	Definition
	Wait
	Place     Place
	Exclusive bool
}

// try runs a step. If the script may be postponed and the step needs records that are yet to come, it undoes the step and says so.
func (c *compiler) try(step func()) (mistake *Error, awaited *NoRecords) {
	if c.Postpones != nil {
		saved := *c
		defer func() {
			cause := recover()
			if mistake, _ = cause.(*Error); mistake != nil && errors.As(mistake, &awaited) && awaited.Expected {
				*c = saved
			} else if cause != nil {
				panic(cause)
			}
		}()
	}
	step()
	return nil, nil
}

func (c *compiler) postpone(s *insertStatement, mistake *Error, awaited *NoRecords) {
	target := c.target(s)
	p := Postponed{
		Definition: Definition{Name: c.queryName(s, target), SQL: s.text, Set: map[string]string{}}, Wait: Wait{*awaited, target.Options.Topic, target.Options.Folder},
		Place: Place{c.script, max(s.name.at, s.target.at)}, Exclusive: s.name.text != "" && !s.orReplace,
	}
	if !c.Postpones(p.Name) {
		panic(mistake)
	}
	waits, topic := slices.Concat(c.Postponed, c.Waiting), p.Topic
	for range len(waits) + 1 {
		if topic == p.Target {
			fail(p.Place.at, "Write the results to another stream.", "this query would feed its own input, in a cycle through %s", p.Topic)
		}
		if i := slices.IndexFunc(waits, func(w Postponed) bool { return w.Target == topic && w.Name != p.Name }); i >= 0 {
			topic = waits[i].Topic
		}
	}
	maps.Copy(p.Set, c.defaults.given)
	maps.Copy(p.Set, c.defaults.stream.given)
	c.Postponed = append(c.Postponed, p)
}

// awaitedWriter refuses to infer the columns of a topic that will get them from a query that is postponed.
func (c *compiler) awaitedWriter(s *Stream) error {
	for _, w := range slices.Concat(c.Postponed, c.Waiting) {
		if w.Target == s.Options.Topic {
			return &NoRecords{Topic: w.Target, Expected: true, Writer: w.Name}
		}
	}
	return nil
}
