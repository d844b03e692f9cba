//go:build unix

package integration

import (
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestDemoServesItsChainAndItsAdviceWorks(t *testing.T) {
	w := ownBrokerWorld(t)
	w.weir("", "demo", "--listen", "0.0.0.0:0").exits(2).says("only on loopback")
	cmd := exec.Command(binary, "demo", "--listen", "127.0.0.1:0")
	cmd.Env = append(bareEnvironment(), "TMPDIR="+t.TempDir())
	s := &server{process: w.launch(cmd).says("Ctrl-C stops the demo")}
	s.url = s.announces(serverAddress)
	if status := s.request(http.MethodGet, "/", "", nil); status != http.StatusOK {
		t.Errorf("the console answers %d", status)
	}
	s.lists("page_peaks", "page_stats")
	s.await("there are results and both kinds of dead letter", func() bool {
		records := s.status("page_stats").Records
		return len(s.printed()) > 0 && records.Late > 0 && records.Malformed > 0
	})

	advice := regexp.MustCompile(`(?m)^  `+regexp.QuoteMeta(binary)+` (.*)$`).FindAllStringSubmatch(s.stderr.String(), -1)
	if len(advice) < 3 {
		t.Fatalf("it suggests only %q", advice)
	}
	for _, line := range advice {
		p := w.weir("", strings.Fields(line[1])...)
		p.await("weir "+line[1]+" prints something", func() bool { return strings.Contains(p.stdout.String(), `"page"`) })
		if p.running() {
			_ = p.cmd.Process.Kill() // it may just have ended
		}
	}
	s.stop().says("page_stats: ", " late, ", " malformed; ")
	w.weir("", "demo", "--listen", "127.0.0.1:0", "--duration", "1ms").exits(0)
}
