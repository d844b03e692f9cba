//go:build unix

package integration

import (
	"slices"
	"testing"

	"github.com/weir/weir/internal/doctor"
)

func TestDoctorChecksAScriptsTopics(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 1)
	w.create("$empty", 1)
	w.feed(10)
	const script = "CREATE STREAM $awaited (n BIGINT); CREATE STREAM $filed (n BIGINT);" +
		"INSERT INTO $a SELECT word FROM $clicks; INSERT INTO $b SELECT * FROM $a; INSERT INTO $c SELECT * FROM $empty;" +
		"INSERT INTO $d SELECT n FROM $awaited UNION ALL SELECT n FROM $filed;"
	var got []string
	for _, c := range decodeLines[doctor.Check](w.doctor("-e", script, "--input", "$filed=-", "--topic", "$e:write", "--output", "json")) {
		got = append(got, string(c.Result)+" "+c.Name)
	}
	for _, want := range []string{
		"ok topic $clicks", "ok topic $a", "ok topic $b", "ok topic $c", "ok topic $d", "ok topic $e", "ok topic $empty",
		"warning topic $awaited", "warning script", "ok transactions",
	} {
		if !slices.Contains(got, w.expand(want)) {
			t.Errorf("%q is not among %q", w.expand(want), got)
		}
	}
	if slices.Contains(got, w.expand("warning topic $filed")) {
		t.Error("a file was taken for a topic")
	}
	w.await("only the inputs are left", func() bool { return len(w.topics()) == 2 })
	w.holds("$empty", nil)

	w.doctor("-e", "SELECT * FROM $clikcs").exits(2).mentions("did you mean $clicks?")
	w.doctor("--topic", "a:b").exits(2).mentions("NAME:write")
	w.doctor("--cluster", "a b").exits(2).mentions("--cluster")
}
