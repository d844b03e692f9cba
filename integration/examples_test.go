//go:build unix

package integration

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestExamples(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("needs make")
	}
	// Each pattern must match that many lines of what the example's command prints.
	for name, want := range map[string]map[string]int{
		"traffic": {`^[A-Z]{2}-\d{3}-[A-Z]{2} `: 5, `Z +[0-5] +2025`: 12, `Avenue 2 .* (59|60)(\.\d)?$`: 2},
		"video":   {`^{"video":"otters","views":18,"viewers":12,"seconds":968}$`: 1, `^The totals match`: 1},
		"words":   {`^2025`: 12, `10:01:00.000Z +weir +589 +1583$`: 1},
		"payments": {
			`^ *108 .*large, from US$`: 1, `^ *110 .*unknown customer$`: 1, `^c3 .* 4 +9\.00$`: 1, `^c3 .* 5 +358\.00$`: 1,
			`^ *(103|109) .*Z$`: 2, `^( *1\d\d|c\d) `: 6,
		},
		"devices": {`alert {"device":"pump".*"battery":0}`: 1, `alert {"device":"gauge".*"battery":82}`: 1, `alert {"device":"gate".*"battery":52}`: 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := ownBrokerWorld(t)
			w.launch(exec.Command(binary, "test", "../examples/"+name)).exits(0)
			cmd := exec.Command("make", "-s", "-C", "../examples", name, "WEIR="+binary, "DATA="+t.TempDir())
			printed := w.launch(cmd).exits(0).stdout.String()
			for pattern, times := range want {
				if n := len(regexp.MustCompile("(?m)"+pattern).FindAllString(printed, -1)); n != times {
					t.Errorf("%d lines match %s, and not %d, in\n%s", n, pattern, times, strings.TrimSpace(printed))
				}
			}
		})
	}
}
