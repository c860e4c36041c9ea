package web

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts"
	"github.com/goccy/go-json/v2"
)

// A chartOrder asks for stacked bars. The page has the numbers already, so a new width costs no query.
type chartOrder struct {
	Width   int         `json:"width"`
	Height  int         `json:"height"`
	Labels  []string    `json:"labels"`
	Series  [][]float64 `json:"series"`
	Dollars bool        `json:"dollars"`
}

// A shape is a path or a text of a chart. Its class takes the place of the
// library's inline style, which the page's policy forbids and its themes replace.
type shape struct {
	Class string `json:"class"`
	Path  string `json:"d,omitzero" xml:"d,attr"`
	X     int    `json:"x,omitzero" xml:"x,attr"`
	Y     int    `json:"y,omitzero" xml:"y,attr"`
	Text  string `json:"text,omitzero" xml:",chardata"`
	Style string `json:"-" xml:"style,attr"`
}

// roles are the classes of shapes. Each is drawn in a colour of its own, by which it is known again.
var roles = []string{"grid", "label", "series-0", "series-1", "series-2", "series-3", "series-4", "series-5", "series-6", "series-7"}

func colourOf(role string) charts.Color {
	return charts.Color{R: 1, G: 1, B: uint8(slices.Index(roles, role)), A: 255}
}

func (s *Server) chart(r *request) error {
	var o chartOrder
	if err := json.UnmarshalRead(http.MaxBytesReader(r.w, r.Body, 64<<10), &o); err != nil {
		return badInput("the chart cannot be read: %v", err)
	}
	if min(o.Width, o.Height) < 80 || max(o.Width, o.Height) > 8000 || len(o.Labels) == 0 || len(o.Labels) > 256 || len(o.Series) == 0 || len(o.Series) > len(roles[2:]) ||
		slices.ContainsFunc(o.Series, func(values []float64) bool {
			return len(values) != len(o.Labels) || slices.Min(values) < 0 || slices.Max(values) > 1e15
		}) {
		return badInput("a chart is 80 to 8000 pixels each way, with up to 256 labels and 8 series of as many numbers from 0 to 1e15")
	}
	release, err := acquire(r.Context(), s.queries)
	if err != nil {
		return err
	}
	shapes, err := func() ([]shape, error) {
		defer release()
		return o.draw()
	}()
	if err != nil {
		return err
	}
	return r.reply(shapes)
}

func (o *chartOrder) draw() ([]shape, error) {
	theme := charts.ThemeOption{AxisSplitLineColor: colourOf("grid"), AxisStrokeColor: charts.ColorTransparent,
		TextColor: colourOf("label"), BackgroundColor: charts.ColorTransparent}
	for _, role := range roles[2:] {
		theme.SeriesColors = append(theme.SeriesColors, colourOf(role))
	}
	font := charts.FontStyle{FontSize: 9}
	bars := charts.NewBarChartOptionWithData(o.Series)
	bars.Theme, bars.StackSeries, bars.BarSize, bars.Padding = charts.MakeTheme(theme), new(true), 0.72, charts.NewBox(2, 10, 14, 0)
	bars.CategoryAxis = charts.CategoryAxisOption{Labels: o.Labels, LabelFontStyle: font, BoundaryGap: new(true), LabelCount: max(2, min(len(o.Labels), o.Width/110))}
	bars.ValueAxis[0] = charts.ValueAxisOption{Min: new(0.0), Max: new(o.ceiling()), LabelCount: 3, LabelFontStyle: font, ValueFormatter: o.format}
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: o.Width, Height: o.Height})
	if err := painter.BarChart(bars); err != nil {
		return nil, err
	}
	var svg struct {
		Shapes []shape `xml:",any"`
	}
	text, err := painter.Bytes()
	if err == nil {
		err = xml.Unmarshal(text, &svg)
	}
	for i, drawn := range svg.Shapes {
		if at := slices.IndexFunc(roles, func(role string) bool { return strings.Contains(drawn.Style, colourOf(role).String()) }); at >= 0 {
			svg.Shapes[i].Class = roles[at]
		}
	}
	return slices.DeleteFunc(svg.Shapes, func(drawn shape) bool { return drawn.Class == "" }), err
}

// ceiling returns the first round number, with a round half, that no bar exceeds.
func (o *chartOrder) ceiling() float64 {
	var tallest float64
	for i := range o.Labels {
		var bar float64
		for _, values := range o.Series {
			bar += values[i]
		}
		tallest = max(tallest, bar)
	}
	for scale := map[bool]float64{false: 1, true: 0.01}[o.Dollars]; ; scale *= 10 {
		for _, step := range []float64{2, 4, 6, 8, 10, 14} {
			if step*scale >= tallest {
				return step * scale
			}
		}
	}
}

func (o *chartOrder) format(value float64) string {
	switch scaled, prefix := humanize.ComputeSI(value); {
	case o.Dollars && value > 0 && value < 10:
		return fmt.Sprintf("$%.2f", value)
	case o.Dollars:
		return fmt.Sprintf("$%.0f", value)
	default:
		return fmt.Sprintf("%.3g%s", scaled, strings.ReplaceAll(prefix, "G", "B"))
	}
}
