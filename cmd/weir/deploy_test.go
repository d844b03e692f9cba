package main

import (
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// deployed gives every value under a key, at any depth of a file of deploy/.
func deployed(t *testing.T, file, key string) (values []any) {
	t.Helper()
	var walk func(node any)
	walk = func(node any) {
		switch node := node.(type) {
		case map[string]any:
			for name, child := range node {
				if walk(child); name == key {
					values = append(values, child)
				}
			}
		case []any:
			for _, child := range node {
				walk(child)
			}
		}
	}
	for decoder := yaml.NewDecoder(strings.NewReader(fileText(t, "../../deploy/"+file))); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) && len(values) > 0 {
			return values
		} else if err != nil {
			t.Fatalf("looking for %s in %s: %v", key, file, err)
		}
		walk(document)
	}
}

func TestDeployedCommandLinesAreOnesThatServeTakes(t *testing.T) {
	for _, line := range append(deployed(t, "kubernetes/servers.yaml", "args"), deployed(t, "compose.yaml", "command")...) {
		var args []string
		for _, arg := range line.([]any) {
			args = append(args, strings.ReplaceAll(arg.(string), "$(POD_NAME)", "weir-0"))
		}
		cmd, flags, err := rootCommand(nil, nil, nil).Find(args)
		if err == nil {
			err = errors.Join(cmd.ParseFlags(flags), configure(cmd))
		}
		if err != nil || cmd.Name() != "serve" {
			t.Fatalf("%s: %v", args, err)
		}
		for flag, key := range map[string]string{"scale-min": "minReplicas", "scale-max": "maxReplicas"} {
			if n, _ := cmd.Flags().GetInt(flag); given(cmd, flag) && deployed(t, "kubernetes/autoscaler.yaml", key)[0] != n {
				t.Errorf("--%s differs from %s", flag, key)
			}
		}
		if handOver, _ := cmd.Flags().GetDuration("handover-timeout"); given(cmd, "handover-timeout") &&
			deployed(t, "kubernetes/servers.yaml", "terminationGracePeriodSeconds")[0].(int) < int(handOver.Seconds())+10 {
			t.Error("a server would be killed before it has handed over")
		}
	}
}

func TestEveryKeyOfTheServicesConfigFileIsOneThatServeTakes(t *testing.T) {
	text := regexp.MustCompile(`(?m)^#([a-z])`).ReplaceAllString(fileText(t, "../../deploy/debian/config.yaml"), "$1")
	isolate(t, map[string]string{"c.yaml": text})
	cmd, flags, _ := rootCommand(nil, nil, nil).Find([]string{"serve", "--config", "c.yaml"})
	if err := errors.Join(cmd.ParseFlags(flags), configure(cmd)); err != nil {
		t.Fatal(err)
	}
	for _, key := range regexp.MustCompile(`(?m)^[a-z-]+`).FindAllString(text, -1) {
		if cmd.Flags().Lookup(key) == nil || !given(cmd, key) {
			t.Errorf("serve does not take %s", key)
		}
	}
}

func TestDeployedVariablesExist(t *testing.T) {
	for _, file := range []string{"Dockerfile", "compose.yaml", "local-servers.sh"} {
		for _, found := range regexp.MustCompile(`WEIR_([A-Z_]+)`).FindAllStringSubmatch(fileText(t, "../../deploy/"+file), -1) {
			name := strings.ToLower(strings.ReplaceAll(found[1], "_", "-"))
			if _, known := settings[name]; !known && name != "token" {
				t.Errorf("%s has %s, which weir does not read", file, found[0])
			}
		}
	}
}

func TestEveryAlertIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, alert := range deployed(t, "prometheus/alerts.yaml", "alert") {
		if !strings.Contains(string(manual), "`"+alert.(string)+"`") {
			t.Errorf("docs/operations.md lacks %s", alert)
		}
	}
}
