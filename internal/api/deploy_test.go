package api

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func deployedText(t *testing.T, files ...string) (text string) {
	for _, file := range files {
		content, err := os.ReadFile("../../deploy/" + file)
		must(t, err)
		text += string(content)
	}
	return text
}

func TestDeployedFilesUseSeriesAndProbesThatExist(t *testing.T) {
	h := NewHandler(&fake{queries: []Query{someQuery}}, Options{Token: "secret", Loopback: true})
	scraped := ask(h, "GET /metrics", "", "Authorization: Bearer secret").Body.String()
	used := regexp.MustCompile(`(weir_\w+)(?:\{(\w+)=~?"([^"]*)"\})?`).
		FindAllStringSubmatch(deployedText(t, "prometheus/alerts.yaml", "prometheus/adapter.yaml", "kubernetes/autoscaler.yaml"), -1)
	for _, u := range used {
		for value := range strings.SplitSeq(u[3], "|") {
			pattern := `(?m)^` + u[1] + `[ {]`
			if value != "" {
				pattern += `.*\b` + u[2] + `="` + value + `"`
			}
			if !regexp.MustCompile(pattern).MatchString(scraped) {
				t.Errorf("no series fits %s", u[0])
			}
		}
	}
	probes := regexp.MustCompile(`httpGet: \{path: (/\w+)`).FindAllStringSubmatch(deployedText(t, "kubernetes/servers.yaml"), -1)
	for _, p := range probes {
		same(t, ask(h, "GET "+p[1], "").Code, 200)
	}
	same(t, []bool{len(used) > 10, len(probes) == 3}, []bool{true, true})
}
