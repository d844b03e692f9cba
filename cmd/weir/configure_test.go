package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	withBackend(t, "s3cret", map[string]string{
		"user/weir/config.yaml": "# mine\noutput: csv\ntoken_file: token\n", "user/weir/token": "s3cret",
		"other.yaml": "\ufeffOutput: 'TABLE'\r\ntoken-file: user/weir/token\r\nbrokers:\r\n", "blank.yaml": "---\n# nothing\n",
	})
	const csv, table, json = "kind,name,action,detail\nquery,a,done,\n", "query a: done\n", `{"kind":"query","name":"a","action":"done"}` + "\n"
	command(t, "pause a").expect(t, 0, csv, "")
	command(t, "pause a --config other.yaml").expect(t, 0, table, "")
	t.Setenv("WEIR_CONFIG", "other.yaml")
	command(t, "pause a").expect(t, 0, table, "")
	command(t, "pause a --config blank.yaml").expect(t, 2, "", "needs a token")
	t.Setenv("WEIR_OUTPUT", "json")
	command(t, "pause a").expect(t, 0, json, "")
	command(t, "pause a -o csv").expect(t, 0, csv, "")
	t.Setenv("WEIR_OUTPUT", "xml")
	command(t, "pause a").expect(t, 2, "", `WEIR_OUTPUT: "xml" is not`)
}

func TestListsInTheFile(t *testing.T) {
	for _, text := range []string{"brokers: a:1, b:2", "brokers: [a:1, b:2]", "bootstrap-servers:\n  - a:1\n  - b:2"} {
		isolate(t, map[string]string{"user/weir/config.yaml": text + "\nlisten: 127.0.0.1:1"})
		root := rootCommand(nil, nil, nil)
		for name, flag := range map[string][2]string{"tail": {"brokers", "[a:1,b:2]"}, "serve": {"listen", "127.0.0.1:1"}, "broker": {"listen", defaultBroker}} {
			cmd, _, _ := root.Find([]string{name})
			if err := configure(cmd); err != nil || flagText(cmd, flag[0]) != flag[1] {
				t.Errorf("%q: %s has --%s %s, %v", text, name, flag[0], flagText(cmd, flag[0]), err)
			}
		}
	}
}

func TestMistakesInTheFileNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"brokres: a:1":              `c.yaml:2: there is no key "brokres"; did you mean brokers?`,
		"force: true":               `c.yaml:2: there is no key "force"; the keys are advertise, allow-host,`,
		"token: s3cret":             "c.yaml:2: the token does not belong",
		"log-level: loud":           `c.yaml:2: log-level: "loud" is not debug, info, warn or error`,
		"listen: 7470":              "c.yaml:2: listen: expected HOST:PORT",
		"allow-origin: example.com": "c.yaml:2: allow-origin: expected one site's scheme and host",
		"server: ftp://x":           "c.yaml:2: server: ",
		"state-dir: [a, b]":         "c.yaml:2: state-dir: expected one value",
		"cluster: b":                "c.yaml:2: cluster is already given at c.yaml:1",
		"serve:\n  listen: x":       "c.yaml:2: serve needs a value or a list",
		"output: json: x":           "c.yaml:2: mapping values",
		"---\noutput = 'json'":      "c.yaml:3: expected a key, a colon",
		strings.Repeat("#", 70000):  "longer than the limit of 64 KB",
	} {
		isolate(t, map[string]string{"c.yaml": "cluster: a\n" + text})
		command(t, "list --config c.yaml").expect(t, 2, "", want)
	}
	command(t, "list --config none.yaml").expect(t, 2, "", "cannot read the config file")
}

// The examples must be ones that the command would take, and the manual must name every command and setting.
func TestEveryCommandHasAnExample(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	flag := regexp.MustCompile(` --([a-z-]+)`)
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		path := cmd.CommandPath()
		help := command(t, strings.TrimPrefix(path, "weir")+" --help").stdout
		if !strings.Contains(cmd.Example, path) || !strings.Contains(help, "Examples:\n"+cmd.Example) {
			t.Errorf("%s has no example in\n%s", path, help)
		}
		for line := range strings.Lines(cmd.Example) {
			for _, used := range flag.FindAllStringSubmatch(line, -1) {
				if cmd.HasParent() && strings.Contains(line, path) && cmd.Flag(used[1]) == nil {
					t.Errorf("%s has no flag --%s", path, used[1])
				}
			}
		}
		if cmd.GroupID != "" && !strings.Contains(string(manual), path) {
			t.Errorf("the manual leaves out %s", path)
		}
		for _, sub := range cmd.Commands() {
			if !sub.Hidden {
				check(sub)
			}
		}
	}
	check(rootCommand(nil, nil, nil))
	for name := range settings {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual leaves out the key %s", name)
		}
	}
}
