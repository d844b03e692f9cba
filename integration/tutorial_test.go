//go:build unix

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A step is a command of the tutorial and what it is shown to print.
type step struct{ command, output string }

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	// A command takes the lines that follow if it ends in a backslash or opens a here-document.
	promptedCommand = regexp.MustCompile(`^((?:.*\\\n)*(?:.*<<'EOF'\n(?s:.*?)\nEOF|.*))\n((?s:.*))`)
	onlyLooks       = regexp.MustCompile(`^weir (list|status|inspect|tail)\b`)
)

func tutorialSteps(page string) (steps []step) {
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for _, text := range strings.Split("\n"+block[1], "\n$ ")[1:] {
			parts := promptedCommand.FindStringSubmatch(text + "\n")
			steps = append(steps, step{parts[1], parts[2]})
		}
	}
	return steps
}

// shows reports whether text is the step's output, however it is spaced. In that, … stands for anything.
func (s step) shows(text string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := regexp.MustCompile(` ?… ?`).ReplaceAllString(regexp.QuoteMeta(squeeze(s.output)), ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(squeeze(text))
}

func TestTutorial(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	w, dir := ownBrokerWorld(t), t.TempDir()
	page, err := os.ReadFile("../docs/tutorial.md")
	must(t, err)
	steps := tutorialSteps(string(page))
	if len(steps) < 10 || steps[0].command != "weir serve" {
		t.Fatalf("the tutorial's steps are %q", steps)
	}
	shell := func(command string, variables ...string) *process {
		cmd := exec.Command("sh", "-c", "exec 2>&1\n"+command)
		// Tables are what a terminal gets.
		cmd.Dir, cmd.Env = dir, append(bareEnvironment(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "WEIR_OUTPUT=table", "no_proxy=*")
		cmd.Env = append(cmd.Env, variables...)
		return w.launch(cmd)
	}

	var serving *process
	var url, broker string
	for _, s := range steps {
		run := func() string {
			p := shell(strings.ReplaceAll(s.command, "http://127.0.0.1:7470", url), "WEIR_SERVER="+url, "WEIR_BROKERS="+broker).exits(0)
			return p.stdout.String()
		}
		if s.command == "weir serve" {
			if serving != nil {
				serving.stop()
			}
			serving = shell("exec weir serve", "WEIR_LISTEN=127.0.0.1:0", "WEIR_BROKER_LISTEN=127.0.0.1:0")
			serving.await("it listens", func() bool { url = serverAddress.FindString(serving.stdout.String()); return url != "" })
			broker, run = brokerAddress.FindStringSubmatch(serving.stdout.String())[1], serving.stdout.String
		}
		usual, got := strings.NewReplacer(url, "http://127.0.0.1:7470", broker, "127.0.0.1:9092"), run()
		// A reader takes a few seconds over each step.
		for deadline := time.Now().Add(patience / 4); !s.shows(usual.Replace(got)); got = run() {
			if time.Sleep(200 * time.Millisecond); !onlyLooks.MatchString(s.command) || time.Now().After(deadline) {
				t.Fatalf("$ %s\nprinted\n%s\nbut the tutorial shows\n%s", s.command, got, s.output)
			}
		}
	}
	serving.stop()
}
