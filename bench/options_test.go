package main

import (
	"io"
	"strings"
	"testing"
	"time"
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

func TestStateSuitesAreAGroupApart(t *testing.T) {
	for args, want := range map[string]time.Duration{"all": 5 * time.Minute, "state": 20 * time.Minute, "state-hot -timeout 1m": time.Minute} {
		o, err := parseOptions(strings.Fields(args), io.Discard)
		if err != nil || o.timeout != want || len(o.suites) == 0 {
			t.Errorf("%s: got %d suites and a timeout of %v, %v", args, len(o.suites), o.timeout, err)
		}
		for _, s := range o.suites {
			if strings.HasPrefix(s.name, "state") != strings.HasPrefix(args, "state") {
				t.Errorf("%s chose %s", args, s.name)
			}
		}
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for _, args := range []string{"", "peer", "all -records 5", "all -repeats 0", "all -broker x", "peers -engines spark", "idle -duration 0s", "state -scale 0", "state -scale NaN"} {
		if _, err := parseOptions(strings.Fields(args), io.Discard); err == nil {
			t.Errorf("%q passed", args)
		}
	}
}
