package main

import (
	"io"
	"strings"
	"testing"
)

func TestQuickKeepsTheFlagsItIsGiven(t *testing.T) {
	o, err := parseOptions(strings.Fields("-repeats 5 quick -records 300000"), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if o.repeats != 5 || o.records != 300_000 || o.brokerKind != "embedded" {
		t.Errorf("got %+v", o)
	}
	if len(o.suites) == 0 || len(o.suites) == len(suites) {
		t.Errorf("quick chose %d of %d suites", len(o.suites), len(suites))
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for _, args := range []string{"", "peer", "all -records 5", "all -repeats 0", "all -broker x", "peers -engines spark", "idle -duration 0s"} {
		if _, err := parseOptions(strings.Fields(args), io.Discard); err == nil {
			t.Errorf("%q passed", args)
		}
	}
}
