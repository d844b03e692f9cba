package sql

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/function"
	"github.com/weir/weir/internal/value"
)

// Custom is a function or an aggregate that a Go program supplies.
type Custom struct {
	Signature
	// Scalar is the function. That of an aggregate lifts its arguments, and gives the stored partial result.
	Scalar    *function.Definition
	Aggregate aggregator.Operations // nil for a function
	// Edition is whatever else the state that it computes depends on.
	Edition string
}

// Customs holds them by their names in capitals.
type Customs map[string]*Custom

// Signature is a function's name, parameters and result.
type Signature struct {
	Name   string
	Params []value.Field
	Result value.Type
}

func (s Signature) String() string {
	return function.Define(s.Name, s.Params, s.Result, false, nil).Signature
}

// parseAlone reads all of a text that is no part of a script.
func parseAlone(text string, read func(*parser)) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			mistake, ok := cause.(*Error)
			if !ok {
				panic(cause)
			}
			err = errors.New(mistake.Message)
		}
	}()
	p := parser{script: text, tokens: lex(text)}
	if read(&p); p.peek().kind != endToken {
		p.expected("nothing more")
	}
	return nil
}

// ParseType reads a type as Type.String writes it.
func ParseType(text string) (t value.Type, err error) {
	if text != value.Unknown.String() {
		err = parseAlone(text, func(p *parser) { t = p.columnType() })
	}
	return t, err
}

// ParseSignature reads the likes of "SLUG(text STRING, length BIGINT) STRING", and refuses a name that SQL has a use for.
func ParseSignature(text string) (s Signature, err error) {
	err = parseAlone(text, func(p *parser) {
		if p.peek().kind != wordToken {
			p.expected("a name")
		}
		s.Name = strings.ToUpper(p.next().text)
		p.expect("(")
		for more := !p.peek().is(")"); more; more = p.accept(",") {
			s.Params = append(s.Params, value.Field{Name: p.name("the name of a parameter").text, Type: p.columnType()})
		}
		p.expect(")")
		s.Result = p.columnType()
	})
	if err != nil {
		return s, fmt.Errorf("%w; write it like SLUG(text STRING, length BIGINT) STRING", err)
	}
	if nameTaken(s.Name) {
		return s, fmt.Errorf("SQL already has a meaning for %s; choose another name", s.Name)
	}
	return s, nil
}

// nameTaken asks the parser too, so that no list has to follow the grammar.
func nameTaken(name string) bool {
	if slices.Contains(CallNames(), name) || word(name, 0).is("TUMBLE", "HOP", "SESSION", "UNNEST", "CASE", "DISTINCT", "OVER", "FILTER") || word(name, 0).is(clauseWords...) {
		return true
	}
	var n *node
	custom := new(Custom)
	err := parseAlone(name+"(1)", func(p *parser) {
		refuseDialects(p.script, p.tokens)
		p.customs = Customs{name: custom}
		n = p.expression()
	})
	return err != nil || n.custom != custom
}

// forms are those of the function that a node calls.
func (n *node) forms() []*function.Definition {
	if n.custom != nil {
		return []*function.Definition{n.custom.Scalar}
	}
	return function.Lookup(n.token.text)
}

// bindCustom is bindCall for a Custom aggregate.
func bindCustom(n *node, b *binder, ready func(*expr.Expr) *expr.Expr, filter *expr.Expr) boundCall {
	if n.star || n.distinct {
		fail(n.token.at, "Write "+n.custom.Scalar.Form()+".", "%s takes no * or DISTINCT", n.custom.Name)
	}
	lifted := ready(applyFunction(n, b.arguments(n.args)))
	call := boundCall{Call: aggregator.Call{Func: aggregator.Custom, Operations: n.custom.Aggregate, Name: lifted.String()}, arg: lifted}
	if filter != nil {
		call.restrict(filter)
	}
	return call
}

// addCustoms adds to a meaning the functions that it mentions, since other code would give other state.
func (m Meaning) addCustoms(customs Customs) {
	texts := slices.Collect(maps.Values(m))
	for name, c := range customs {
		if slices.ContainsFunc(texts, func(text string) bool { return mentionsCall(text, name) }) {
			types := list(c.Params, func(p value.Field) string { return p.Type.String() })
			m["function "+name] = fmt.Sprintf("from (%s) to %s, %s", types, c.Result, c.Edition)
		}
	}
}

func mentionsCall(text, name string) bool {
	for {
		before, after, found := strings.Cut(text, name+"(")
		if last, _ := utf8.DecodeLastRuneInString(before); !found || before == "" || !isWordRune(last) {
			return found
		}
		text = after
	}
}
