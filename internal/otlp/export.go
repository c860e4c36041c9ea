package otlp

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	logsvc "go.opentelemetry.io/proto/slim/otlp/collector/logs/v1"
	metricsvc "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	tracesvc "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The fields that lead to an item have the same numbers in all three signals.
const (
	fieldResources  = 1 // of a request
	fieldOrigin     = 1 // the resource or scope itself
	fieldMembers    = 2 // a resource's scopes, and a scope's items
	fieldName       = 1 // of a scope
	fieldAttributes = 1 // of a resource
	fieldKey        = 1 // of an attribute
	fieldSpanName   = 5
	fieldPoints     = 1 // of each kind of metric
)

var errForeign = errors.New("its service.name is not OpenClaw's")

// A signal is one of the three things that OTLP carries.
type signal struct {
	request func() proto.Message
	partial func(rejected int64, why string) proto.Message
	take    func(x *Export, item []byte, ours bool) error
}

var signals = map[string]signal{
	"traces": {
		func() proto.Message { return new(tracesvc.ExportTraceServiceRequest) },
		func(n int64, why string) proto.Message {
			return &tracesvc.ExportTraceServiceResponse{PartialSuccess: &tracesvc.ExportTracePartialSuccess{RejectedSpans: n, ErrorMessage: why}}
		},
		(*Export).takeSpan,
	},
	"metrics": {
		func() proto.Message { return new(metricsvc.ExportMetricsServiceRequest) },
		func(n int64, why string) proto.Message {
			return &metricsvc.ExportMetricsServiceResponse{PartialSuccess: &metricsvc.ExportMetricsPartialSuccess{RejectedDataPoints: n, ErrorMessage: why}}
		},
		(*Export).takeMetric,
	},
	"logs": {
		func() proto.Message { return new(logsvc.ExportLogsServiceRequest) },
		func(n int64, why string) proto.Message {
			return &logsvc.ExportLogsServiceResponse{PartialSuccess: &logsvc.ExportLogsPartialSuccess{RejectedLogRecords: n, ErrorMessage: why}}
		},
		(*Export).takeLog,
	},
}

// Counts says what became of spans, log records or data points.
type Counts struct {
	Recorded int64 `json:"recorded"`
	Filtered int64 `json:"filtered"`
	Rejected int64 `json:"rejected"`
}

// Export is what one request came to.
type Export struct {
	Gateway, Signal string
	Events          []*event.Event
	Counts
	Problem string // why the request, or its first rejected item, was not taken; never recorded text

	operational bool
	lost        int64            // of the rejected items, those that were OpenClaw's
	size        int              // of the events' text
	seen        map[event.ID]int // how often each item without an id of its own has come
}

// read takes a request in protobuf. It decodes only the items that it keeps.
func (x *Export) read(body []byte) error {
	take := signals[x.Signal].take
	err := each(body, fieldResources, func(group []byte) error {
		service, err := serviceOf(group)
		if err != nil {
			return err
		}
		ours := isOpenClaw(service)
		return each(group, fieldMembers, func(scoped []byte) error {
			scope, _ := last(scoped, fieldOrigin) // each reports the fault
			name, _ := last(scope, fieldName)     // a broken scope has no name
			ours := ours || isOpenClaw(string(name))
			return each(scoped, fieldMembers, func(item []byte) error {
				if err := take(x, item, ours); err != nil {
					return err
				} else if len(x.Events) > maxEvents || x.size > maxBody {
					return fmt.Errorf("%w: it makes over %d events or %d MiB of text", errTooLarge, maxEvents, maxBody>>20)
				}
				return nil
			})
		})
	})
	if err == nil && x.lost > 0 {
		sum := sha256.Sum256(body)
		x.Events = append(x.Events, x.gap("rejected", &x.lost, string(sum[:])))
	}
	return err
}

// serviceOf decodes no other attribute of the resource, of which there are many.
func serviceOf(group []byte) (service string, err error) {
	origin, err := last(group, fieldOrigin)
	if err != nil {
		return "", err
	}
	err = each(origin, fieldAttributes, func(pair []byte) error {
		key, err := last(pair, fieldKey)
		if err == nil && service == "" && string(key) == "service.name" {
			var name common.KeyValue
			err = unmarshal(pair, &name)
			service = name.GetValue().GetStringValue()
		}
		return err
	})
	if err != nil {
		err = fmt.Errorf("%w: a resource is broken, or past the limits of a span", errMalformed)
	}
	return service, err
}

// isOpenClaw reports whether name holds one of the gateway's names, however it is cased or divided.
func isOpenClaw(name string) bool {
	letters := strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, strings.ToLower(name))
	return slices.ContainsFunc([]string{"openclaw", "clawdbot", "moltbot"}, func(known string) bool { return strings.Contains(letters, known) })
}

// keep adds the event of n items, or with a reason rejects them.
func (x *Export) keep(n int64, e *event.Event, reason error) {
	switch {
	case reason != nil:
		if x.Rejected += n; !errors.Is(reason, errForeign) {
			x.lost += n
		}
		if x.Problem == "" {
			x.Problem = "an item was rejected: " + reason.Error()
		}
	case e == nil:
		x.Filtered += n
	default:
		e.Evidence.Sources, e.Evidence.Producer = event.OTLP, x.Gateway
		e.Evidence.Attestation = cmp.Or(e.Evidence.Attestation, event.Claimed)
		e.Evidence.Confidence = cmp.Or(e.Evidence.Confidence, event.ConfidenceLow)
		x.Events, x.Recorded, x.size = append(x.Events, e), x.Recorded+n, x.size+new(e.Text()).Len()
	}
}

func (x *Export) takeSpan(item []byte, ours bool) error {
	name, err := last(item, fieldSpanName)
	_, acts := actionSpans[string(name)]
	switch {
	case err != nil:
	case !ours && !strings.HasPrefix(string(name), "openclaw."):
		x.keep(1, nil, errForeign)
	case acts || x.operational:
		e, reason := spanEvent(item)
		x.keep(1, e, reason)
	default:
		x.Filtered++
	}
	return err
}

func (x *Export) takeLog(item []byte, ours bool) error {
	if ours {
		e, reason := x.logEvent(item)
		x.keep(1, e, reason)
	} else {
		x.keep(1, nil, errForeign)
	}
	return nil
}

func (x *Export) takeMetric(item []byte, ours bool) error {
	var points int64
	err := eachField(item, func(number protowire.Number, data []byte) error {
		if !slices.Contains([]protowire.Number{5, 7, 9, 10, 11}, number) { // gauge, sum, both histograms, summary
			return nil
		}
		return each(data, fieldPoints, func([]byte) error { points++; return nil })
	})
	switch {
	case err != nil || points == 0:
	case !ours:
		x.keep(points, nil, errForeign)
	case x.operational:
		e, reason := x.metricEvent(item)
		x.keep(points, e, reason)
	default:
		x.Filtered += points
	}
	return err
}

// gap reports x.Problem. Of those with one reason and key, the ledger keeps the first.
func (x *Export) gap(reason string, count *int64, key string) *event.Event {
	return &event.Event{
		Time: event.Now(), Info: event.Info{Action: event.Gap, ID: event.NewID(0, "otlp", x.Gateway, x.Signal, reason, key)},
		Severity: event.SeverityMedium, Message: x.Problem, Evidence: event.Evidence{Sources: event.OTLP, Producer: x.Gateway},
		Health: &event.Health{Component: "otlp", Reason: reason, Place: x.Gateway + " " + x.Signal, Count: count},
	}
}
