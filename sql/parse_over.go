package sql

import (
	"github.com/weir/weir/internal/value"
)

// over reads a function's OVER.
func (p *parser) over() *overClause {
	at := p.next().at
	if t := p.peek(); t.isName() && !t.is(clauseWords...) && !t.is("AS") {
		p.based = append(p.based, &overClause{base: p.next(), back: -1})
		return p.based[len(p.based)-1]
	}
	return p.overParts(at)
}

func (p *parser) overParts(at int) *overClause {
	if !p.accept("(") || p.peek().is("WINDOW", "SESSION") {
		fail(at, "For time windows, put OVER after the stream. "+windowHint, "a function's OVER takes (PARTITION BY ... ORDER BY ...)")
	}
	o := &overClause{back: -1}
	if t := p.peek(); t.isName() && !t.is("PARTITION", "ORDER", "ROWS", "RANGE") && p.ahead(1).is(")", "ORDER", "ROWS", "RANGE", "PARTITION") {
		o.base, p.based = p.next(), append(p.based, o)
	}
	for more := p.accept("PARTITION", "BY"); more; more = p.accept(",") {
		o.partition = append(o.partition, p.expression())
	}
	if p.accept("ORDER") {
		o.order = p.sortItems()
	}
	if t := p.peek(); t.is("GROUPS") {
		fail(t.at, "Write ROWS or RANGE.", "weir has no frames of GROUPS")
	}
	if o.framed, o.rows = p.peek().is("ROWS", "RANGE"), p.peek().is("ROWS"); o.framed {
		p.next()
		between := p.accept("BETWEEN")
		o.back = p.frameStart(o.rows)
		if t := p.ahead(1); between && !p.accept("AND", "CURRENT", "ROW") {
			fail(t.at, "Write AND CURRENT ROW.", "a frame ends at its own row")
		}
	}
	p.expect(")")
	return o
}

func (p *parser) frameStart(rows bool) (back int64) {
	switch t := p.peek(); {
	case p.accept("CURRENT", "ROW"):
		return 0
	case p.accept("UNBOUNDED"):
		back = -1
	case rows:
		back = rowCount(p.next(), 0, "the rows of a frame")
	default:
		if t.is("INTERVAL") && p.startsInterval() {
			n := p.interval()
			if back = n.millis; n.months == 0 && back >= 0 && back <= value.MaxDuration {
				break
			}
		}
		fail(t.at, "Write RANGE BETWEEN INTERVAL '1' MINUTE PRECEDING AND CURRENT ROW.", "RANGE goes back by a fixed INTERVAL, of up to 100 years")
	}
	p.expect("PRECEDING")
	return back
}

// namedOver is one item of a WINDOW clause.
type namedOver struct {
	name token
	*overClause
}

func (p *parser) startsNamedOver() bool {
	return p.peek().is("WINDOW") && p.ahead(1).isName() && p.ahead(2).is("AS")
}

// namedOvers reads a WINDOW clause, if one comes next. Each item can add to one before it.
func (p *parser) namedOvers(s *selectStatement) {
	if !p.startsNamedOver() {
		return
	}
	for more := p.accept("WINDOW"); more; more = p.accept(",") {
		name, based := p.name("a name for the window"), len(p.based)
		if s.namedOver(name) != nil {
			fail(name.at, "", "WINDOW has %s twice", name)
		} else if len(s.windows) == maxOperations {
			fail(name.at, "", "WINDOW names at most %d windows", maxOperations)
		}
		o := p.overParts(p.expect("AS").at)
		p.resolveOvers(s, based)
		s.windows = append(s.windows, namedOver{name, o})
	}
}

func (s *selectStatement) namedOver(name token) *overClause {
	for _, w := range s.windows {
		if name.matches(w.name.text) {
			return w.overClause
		}
	}
	return nil
}

// resolveOvers completes the clauses of p.based, from first on, with what they name.
func (p *parser) resolveOvers(s *selectStatement, first int) {
	for _, o := range p.based[first:] {
		base := s.namedOver(o.base)
		switch {
		case base == nil:
			fail(o.base.at, "Add WINDOW "+o.base.text+" AS (PARTITION BY ... ORDER BY ...) after any GROUP BY and HAVING.", "there is no window %s", o.base)
		case o.partition != nil, o.order != nil && base.order != nil, o.framed && base.framed:
			fail(o.base.at, "", "OVER can add to window %s only an ORDER BY or a frame that it lacks", o.base)
		}
		if o.partition = base.partition; o.order == nil {
			o.order = base.order
		}
		if !o.framed {
			o.framed, o.rows, o.back = base.framed, base.rows, base.back
		}
		if p.copied += base.size(); p.copied > maxTerms {
			fail(o.base.at, "", "with its windows written out, the script is past the limit of %d terms", maxTerms)
		}
	}
	p.based = p.based[:first]
}

// size counts the terms of a clause, and refuses a function with OVER among them, by way of which it could hold itself.
func (o *overClause) size() (terms int) {
	(&node{over: o}).any(func(n *node) bool {
		if terms++; n.kind == overNode {
			fail(n.token.at, "", "a function with OVER cannot be used in a WINDOW clause")
		}
		return false
	})
	return terms
}

// edgeValue reads the rest of FIRST_VALUE or LAST_VALUE. They are FIRST and LAST, which skip NULL; to keep it, they are given it in an array.
func (p *parser) edgeValue(n *node) *node {
	written := n.token
	p.expect("(")
	arg, skips := p.expression(), p.accept("IGNORE", "NULLS")
	p.accept("RESPECT", "NULLS")
	p.expect(")")
	skips = p.accept("IGNORE", "NULLS") || skips
	if p.accept("RESPECT", "NULLS"); !p.peek().is("OVER") {
		refuseForeignAggregate(written)
	}
	n.kind, n.args, n.over = overNode, []*node{arg}, p.over()
	n.boxed = !skips
	return n
}
