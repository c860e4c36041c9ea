package otlp

import (
	"bytes"
	"cmp"
	"strconv"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	logs "go.opentelemetry.io/proto/slim/otlp/logs/v1"
	metrics "go.opentelemetry.io/proto/slim/otlp/metrics/v1"

	"github.com/clawtrail/clawtrail/internal/event"
)

// anonymous returns the event of an item that has no id. It is known by what it says, and by how many like it came before it in its request.
func (x *Export) anonymous(action event.Action, nanoseconds uint64, raw object) (*event.Event, error) {
	e := &event.Event{Time: timeOf(nanoseconds), Raw: event.Raw{OpenClaw: raw.end()}}
	if !e.Time.Valid() {
		return nil, errNoTime
	}
	id := event.NewID(e.Time, "otlp", x.Gateway, string(action), strconv.FormatUint(nanoseconds, 10), string(e.Raw.OpenClaw))
	if x.seen == nil {
		x.seen = map[event.ID]int{}
	}
	x.seen[id]++
	e.Info = event.Info{Action: action, ID: id.Part(strconv.Itoa(x.seen[id]))}
	return e, nil
}

func (x *Export) logEvent(item []byte) (*event.Event, error) {
	var in logs.LogRecord
	if err := unmarshal(item, &in); err != nil {
		return nil, err
	}
	raw := object(appendValue(object{}.text("level", in.GetSeverityText()).member("body"), in.GetBody()))
	raw = appendAttributes(raw.member("attributes"), in.GetAttributes())
	e, err := x.anonymous(event.TelemetryLog, cmp.Or(in.GetTimeUnixNano(), in.GetObservedTimeUnixNano()), raw)
	switch level := in.GetSeverityNumber(); {
	case err != nil:
	case level >= logs.SeverityNumber_SEVERITY_NUMBER_ERROR:
		e.Severity = event.SeverityMedium
	case level >= logs.SeverityNumber_SEVERITY_NUMBER_WARN:
		e.Severity = event.SeverityLow
	}
	return e, err
}

type point interface {
	GetAttributes() []*common.KeyValue
	GetTimeUnixNano() uint64
}

// metricEvent describes all the points of a metric. A distribution keeps its count and sum.
func (x *Export) metricEvent(item []byte) (*event.Event, error) {
	var in metrics.Metric
	if err := unmarshal(item, &in); err != nil {
		return nil, err
	}
	var all []point
	all = appendPoints(appendPoints(all, in.GetGauge().GetDataPoints()), in.GetSum().GetDataPoints())
	all = appendPoints(appendPoints(all, in.GetHistogram().GetDataPoints()), in.GetExponentialHistogram().GetDataPoints())
	all = appendPoints(all, in.GetSummary().GetDataPoints())

	raw := append(object{}.text("name", in.GetName()).text("unit", in.GetUnit()).member("points"), '[')
	var latest uint64
	for _, p := range all {
		latest = max(latest, p.GetTimeUnixNano())
		values := object(appendAttributes(object{}.member("attributes"), p.GetAttributes()))
		switch p := p.(type) {
		case *metrics.NumberDataPoint:
			values = appendFloat(values.member("value"), p.GetAsDouble()+float64(p.GetAsInt()))
		case interface {
			GetCount() uint64
			GetSum() float64
		}:
			values = strconv.AppendUint(values.member("count"), p.GetCount(), 10)
			values = appendFloat(values.member("sum"), p.GetSum())
		}
		raw = append(append(raw, values.end()...), ',')
	}
	return x.anonymous(event.TelemetryMetric, latest, append(bytes.TrimSuffix(raw, []byte(",")), ']'))
}

func appendPoints[P point](all []point, points []P) []point {
	for _, p := range points {
		all = append(all, p)
	}
	return all
}
