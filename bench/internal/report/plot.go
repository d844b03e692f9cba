package report

import (
	"image/color"
	"os"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// palette stays distinct under the common kinds of colour blindness.
var palette = []color.RGBA{{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}}

// A Bar is one named value.
type Bar struct {
	Name  string
	Value float64
}

// DrawBars writes a horizontal bar chart, with the first bar on top.
func DrawBars(path, title, unit string, bars []Bar) error {
	p := newPlot(title, unit, "")
	names := make([]string, len(bars))
	var labels plotter.XYLabels
	longest := 0.0
	for i, bar := range bars {
		place := len(bars) - 1 - i
		chart, err := plotter.NewBarChart(plotter.Values{bar.Value}, vg.Points(22))
		if err != nil {
			return err
		}
		chart.Horizontal, chart.XMin = true, float64(place)
		chart.Color, chart.LineStyle.Width = palette[i%len(palette)], 0
		p.Add(chart)
		names[place], longest = bar.Name, max(longest, bar.Value)
		labels.XYs = append(labels.XYs, plotter.XY{X: bar.Value, Y: float64(place)})
		labels.Labels = append(labels.Labels, Count(bar.Value))
	}
	values, err := plotter.NewLabels(labels)
	if err != nil {
		return err
	}
	values.Offset = vg.Point{X: 4, Y: -3}
	p.Add(values)
	p.NominalY(names...)
	p.X.Min, p.X.Max = 0, longest*1.2
	return save(p, path, 2.4*vg.Inch)
}

// A Series is a named line.
type Series struct {
	Name   string
	Points plotter.XYs
}

// Add appends a point.
func (s *Series) Add(x, y float64) { s.Points = append(s.Points, plotter.XY{X: x, Y: y}) }

// DrawLines writes a line chart with a logarithmic y axis, so y must be positive.
func DrawLines(path, title, xUnit, yUnit string, series []Series) error {
	p := newPlot(title, xUnit, yUnit)
	p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, countTicks{plot.LogTicks{}}
	p.Add(plotter.NewGrid())
	for i, s := range series {
		line, points, err := plotter.NewLinePoints(s.Points)
		if err != nil {
			return err
		}
		line.Color, line.Width = palette[i%len(palette)], vg.Points(1.5)
		points.Color, points.Shape = line.Color, plotutil.Shape(i)
		p.Add(line, points)
		p.Legend.Add(s.Name, line, points)
	}
	// Room for the legend, and for a labelled power of ten on either side.
	p.Legend.Top = true
	p.X.Min, p.X.Max = 0, p.X.Max*1.3
	p.Y.Min, p.Y.Max = min(p.Y.Min, 10), max(p.Y.Max, 1000)*1.2
	return save(p, path, 3.6*vg.Inch)
}

// countTicks labels an axis with plain numbers rather than exponents.
type countTicks struct{ plot.Ticker }

func (c countTicks) Ticks(lo, hi float64) []plot.Tick {
	ticks := c.Ticker.Ticks(lo, hi)
	for i, tick := range ticks {
		if !tick.IsMinor() {
			ticks[i].Label = Count(tick.Value)
		}
	}
	return ticks
}

func newPlot(title, xUnit, yUnit string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, xUnit, yUnit
	p.X.Tick.Marker = countTicks{plot.DefaultTicks{}}
	return p
}

func save(p *plot.Plot, path string, height vg.Length) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return p.Save(7*vg.Inch, height, path)
}
