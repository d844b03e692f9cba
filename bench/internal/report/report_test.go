package report

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPercentile(t *testing.T) {
	values := make([]int, 200)
	for i := range values {
		values[i] = 200 - i
	}
	for p, want := range map[float64]int{0: 1, 0.5: 100, 0.99: 198, 1: 200} {
		if got := Percentile(values, p); got != want {
			t.Errorf("percentile %v is %d, want %d", p, got, want)
		}
	}
	if values[0] != 200 {
		t.Error("the input was reordered")
	}
}

func TestMedian(t *testing.T) {
	for want, values := range map[float64][]float64{7: {7}, 2: {9, 1, 2}, 2.5: {4, 1, 3, 2}} {
		if got := Median(values, func(v float64) float64 { return v }); got != want {
			t.Errorf("the median of %v is %v, want %v", values, got, want)
		}
	}
}

func TestUnitCosts(t *testing.T) {
	perRecord, perRow := UnitCosts(Cost{100, 10, 100*2 + 10*7}, Cost{20, 9, 20*2 + 9*7})
	if perRecord != 2 || perRow != 7 {
		t.Errorf("got %v and %v, want 2 and 7", perRecord, perRow)
	}
}

func TestCount(t *testing.T) {
	for n, want := range map[float64]string{0: "0", 999.4: "999", 999.6: "1,000", 1234567: "1,234,567", -123: "-123", -1234: "-1,234"} {
		if got := Count(n); got != want {
			t.Errorf("Count(%v) = %s, want %s", n, got, want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	var targets Targets
	targets.AtLeast("a", 10, 10, "x")
	targets.AtLeast("b", 9.9, 10, "x")
	targets.AtMost("c", 0.5, 1, "%")
	targets.AtMost("d", 1.1, 1, "%")
	targets.AtLeast("e", math.Inf(1), 10, "x")
	targets.AtMost("f", -1, 1.5, "x")
	const want = `## Targets

| Measure | Measured | Target | Verdict |
|---|--:|--:|--:|
| a | 10.00x | at least 10x | met |
| b | 9.90x | at least 10x | missed |
| c | 0.50% | at most 1% | met |
| d | 1.10% | at most 1% | missed |
| e | too small to measure | at least 10x | unknown |
| f | too small to measure | at most 1.5x | unknown |

`
	if got := targets.Markdown(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestPlotsShowTheirLabels(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "plot.svg")
	line := Series{Name: "auto"}
	line.Add(1, 40)
	line.Add(2, 1800)
	for want, draw := range map[string]func() error{
		"12,345": func() error { return DrawBars(path, "title", "unit", []Bar{{"a", 12345}, {"b", 7}}) },
		"auto":   func() error { return DrawLines(path, "title", "x", "y", []Series{line}) },
	} {
		if err := draw(); err != nil {
			t.Fatal(err)
		}
		if svg, err := os.ReadFile(path); err != nil || !strings.Contains(string(svg), ">"+want+"<") {
			t.Errorf("the plot does not show %q (%v)", want, err)
		}
	}
}
