package sqltest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

// Verdict is how an outcome differs from what a script expects.
type Verdict struct {
	script      *Script
	differences []difference
	edits       edits
	// stuck means that no change of the expectations would make it pass.
	stuck bool
}

type difference struct {
	line int
	text string
}

// Passed reports whether there is no difference.
func (v *Verdict) Passed() bool { return len(v.differences) == 0 }

// String gives the differences in the order of the file. Each starts with its place.
func (v *Verdict) String() string {
	const shown = 20
	var text []string
	for _, d := range v.differences[:min(len(v.differences), shown)] {
		text = append(text, fmt.Sprintf("%s:%d: %s", v.script.Path, d.line, d.text))
	}
	if more := len(v.differences) - shown; more > 0 {
		text = append(text, fmt.Sprintf("and %d more differences", more))
	}
	return strings.Join(text, "\n")
}

func (v *Verdict) differ(line int, format string, args ...any) {
	v.differences = append(v.differences, difference{line, fmt.Sprintf(format, args...)})
}

// Check compares. Its error is a mistake in the file, such as an output that the SQL does not have.
func (s *Script) Check(o *Outcome) (*Verdict, error) {
	v := &Verdict{script: s, edits: edits{replaced: map[int][]string{}, added: map[int][]string{}}}
	if o.Refused {
		return v, v.checkRefusal(o)
	}
	expected, err := s.assign(o.Outputs)
	if err != nil {
		return nil, err
	}
	for _, output := range o.Outputs {
		if !output.Read || expected[output] != nil {
			v.checkOutput(o, output, expected[output])
		}
	}
	var letters []*item
	for _, l := range o.Letters {
		letters = append(letters, l.item())
	}
	v.compare(comparison{what: "dead letters", title: "dead letters", line: len(s.lines), after: len(s.lines), want: s.letters, got: letters})
	v.checkError(o)
	slices.SortStableFunc(v.differences, func(a, b difference) int { return cmp.Compare(a.line, b.line) })
	return v, nil
}

// checkRefusal does not let expectations pass that were never looked at.
func (v *Verdict) checkRefusal(o *Outcome) error {
	s := v.script
	if v.checkError(o); !v.Passed() {
		return nil
	}
	all := []*expectation{s.letters}
	for _, step := range s.Steps {
		all = append(all, step.expected...)
	}
	for _, e := range all {
		if e != nil && len(e.items) > 0 {
			return s.Mistakef(e.line, "the SQL is refused, as line %d expects, so nothing can come out", s.failure.line)
		}
	}
	return nil
}

func (v *Verdict) checkError(o *Outcome) {
	s := v.script
	c := s.failure
	switch {
	case c == nil && o.Err != nil:
		v.stuck = true
		v.differ(s.Steps[max(o.Done-1, 0)].Line, "%v\n  If that is right, expect it under -- error --", o.Err)
	case c == nil:
	case o.Err == nil:
		v.differ(c.line, "there was no error, but the test expects one:%s", marked("-", c.text()))
		v.edits.replace(c.line, c.last, nil)
	case squeeze(c.text()) == "" || !strings.Contains(squeeze(o.Err.Error()), squeeze(c.text())):
		v.differ(c.line, "the error is another (- expected, + got):%s%s", marked("-", c.text()), marked("+", o.Err.Error()))
		v.edits.replace(c.line+1, c.last, nil)
		v.edits.add(c.line, strings.Split(o.Err.Error(), "\n")...)
	}
}

func marked(sign, text string) (all string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		all += "\n  " + sign + " " + strings.TrimRight(line, "\n")
	}
	return all
}

// unnamed is the output that a section with no name means, or nil: the only one that no query reads.
func unnamed(outputs []*Output) *Output {
	last := slices.DeleteFunc(slices.Clone(outputs), func(o *Output) bool { return o.Read })
	if len(last) == 1 {
		return last[0]
	}
	return nil
}

// assign gives each output's expectations by step.
func (s *Script) assign(outputs []*Output) (map[*Output]map[int]*expectation, error) {
	assigned := map[*Output]map[int]*expectation{}
	for i, step := range s.Steps {
		for _, e := range step.expected {
			output, err := findOutput(outputs, e.output)
			if err != nil {
				return nil, s.Mistakef(e.line, "%w", err)
			} else if first := assigned[output][i]; first != nil {
				return nil, s.Mistakef(e.line, "this step already has rows of %s, at line %d", output.Names[0], first.line)
			} else if assigned[output] == nil {
				assigned[output] = map[int]*expectation{}
			}
			assigned[output][i] = e
		}
	}
	return assigned, nil
}

func findOutput(outputs []*Output, name string) (*Output, error) {
	var names []string
	for _, o := range outputs {
		names = append(names, o.Names[0])
	}
	if only := unnamed(outputs); name == "" && only != nil {
		return only, nil
	} else if name == "" {
		return nil, fmt.Errorf("the SQL has several outputs, so put the rows under -- out NAME --, with one of %s", strings.Join(names, ", "))
	}
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.IndexFunc(outputs, func(o *Output) bool {
			return slices.ContainsFunc(o.Names, func(other string) bool { return strings.EqualFold(other, name) })
		})
	}
	if i >= 0 {
		return outputs[i], nil
	} else if near := suggest.Nearest(name, names); near != "" {
		return nil, fmt.Errorf("no query writes %s; did you mean %s?", name, near)
	}
	return nil, fmt.Errorf("no query writes %s; the outputs are %s", name, strings.Join(names, ", "))
}

func (v *Verdict) checkOutput(o *Outcome, output *Output, expected map[int]*expectation) {
	columns, title := map[string]value.Type{}, "out "+output.Names[0]
	for _, f := range output.Columns {
		columns[f.Name] = f.Type
	}
	if output == unnamed(o.Outputs) && len(o.Outputs) == 1 {
		title = "out"
	}
	for i, got := range output.bySteps(v.script.Steps) {
		step := &v.script.Steps[i]
		v.compare(comparison{
			what: fmt.Sprintf("rows of %s after -- %s --", output.Names[0], step.title), title: title, line: step.Line, after: step.last,
			want: expected[i], got: got, columns: columns, waiting: output.Waiting[i],
		})
	}
}
