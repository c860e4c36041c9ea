package forward

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
	logsvc "go.opentelemetry.io/proto/slim/otlp/collector/logs/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	logs "go.opentelemetry.io/proto/slim/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/clawtrail/clawtrail/internal/event"
)

const protobufType = "application/x-protobuf"

// otlpService exports one signal over OTLP/HTTP. Each item is encoded as a scope
// that holds it alone, since protobuf reads messages laid end to end as one.
type otlpService struct {
	*service
	to   *url.URL
	host string
}

func newOTLP(c *Config, o *Origin, signal string) (*otlpService, error) {
	s, err := newService(c, o)
	if err != nil {
		return nil, err
	}
	s.authorize(c)
	to := *s.address
	to.Path = strings.TrimSuffix(strings.TrimSuffix(to.Path, "/"), "/v1/"+signal) + "/v1/" + signal
	return &otlpService{s, &to, o.Endpoint.Hostname}, nil
}

func (s *otlpService) resource(batch []Message) *resource.Resource {
	return &resource.Resource{Attributes: texts("service.name", "clawtrail", "service.instance.id", batch[0].Gateway, "host.name", s.host)}
}

// scope puts the encoded items of batch into an empty ScopeLogs or ScopeSpans.
func scope[M proto.Message](empty M, batch []Message) M {
	empty.ProtoReflect().SetUnknown(join(nil, batch))
	return empty
}

func (s *otlpService) export(ctx context.Context, request proto.Message, batch []Message) ([]Rejection, error) {
	body, err := proto.Marshal(request)
	if err != nil {
		return nil, err
	}
	a, err := s.post(ctx, s.to, protobufType, body)
	if err != nil {
		return nil, err
	}
	if !a.ok() {
		return nil, s.failure(a, statusMessage(a))
	}
	rejected, said, err := partialSuccess(a)
	if rejected <= 0 {
		return nil, err
	}
	// The answer does not say which, and the protocol forbids sending them again.
	cause := &ServiceError{Status: "a partial success", Said: s.scrub(said), Refused: true}
	rejection := Rejection{Count: min(rejected, int64(len(batch))), First: batch[0].Sequence, Cause: cause}
	for _, m := range batch {
		rejection.Last = max(rejection.Last, m.Sequence)
	}
	return []Rejection{rejection}, nil
}

// partialSuccess reads the answer to an export. Those for logs and for traces have the same fields.
func partialSuccess(a answer) (rejected int64, said string, err error) {
	contentType := a.header.Get("Content-Type")
	if strings.HasPrefix(contentType, "application/json") {
		partial := gjson.GetBytes(a.body, "partialSuccess")
		return partial.Get("rejected*").Int(), partial.Get("errorMessage").Str, nil
	}
	var response logsvc.ExportLogsServiceResponse
	if strings.HasPrefix(contentType, "text/html") && len(a.body) > 0 || proto.Unmarshal(a.body, &response) != nil {
		return 0, "", errors.New("the answer is not that of an OTLP/HTTP receiver: check the url")
	}
	return response.GetPartialSuccess().GetRejectedLogRecords(), response.GetPartialSuccess().GetErrorMessage(), nil
}

// statusMessage returns the message of a google.rpc.Status, which is its field 2, or else the body as it is.
func statusMessage(a answer) string {
	for rest := a.body; a.header.Get("Content-Type") == protobufType; {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 {
			return ""
		} else if number == 2 && kind == protowire.BytesType {
			message, _ := protowire.ConsumeString(rest[1:])
			return message
		}
		rest = rest[size:]
	}
	return string(a.body)
}

type logSink struct{ *otlpService }

func openLogs(c *Config, o *Origin) (Sink, error) {
	s, err := newOTLP(c, o, "logs")
	return logSink{s}, err
}

// logSeverities holds OpenTelemetry's severities by the rank of an event's.
var logSeverities = []logs.SeverityNumber{
	logs.SeverityNumber_SEVERITY_NUMBER_INFO, logs.SeverityNumber_SEVERITY_NUMBER_INFO2, logs.SeverityNumber_SEVERITY_NUMBER_WARN,
	logs.SeverityNumber_SEVERITY_NUMBER_ERROR, logs.SeverityNumber_SEVERITY_NUMBER_FATAL,
}

func (logSink) Encode(b []byte, item *Item) ([]byte, error) {
	line := item.Line()
	body, err := appendJSON(b, &line)
	if err != nil {
		return nil, err
	}
	record := &logs.LogRecord{
		TimeUnixNano: nanos(line.Time), ObservedTimeUnixNano: nanos(item.Recorded), EventName: string(line.Info.Action),
		SeverityNumber: logSeverities[line.Severity.Rank()], SeverityText: string(line.Severity), Body: text(string(body[len(b):])),
		Attributes: texts("log.record.uid", line.Info.ID.String(), "event.action", string(line.Info.Action),
			"sender.id", line.Sender.ID, "sender.channel", line.Sender.Channel, "session.id", line.Session.ID,
			"gen_ai.agent.id", line.GenAI.Agent.ID, "gen_ai.conversation.id", line.GenAI.Conversation.ID, "gen_ai.tool.name", line.Tool.Name),
	}
	record.TraceId, record.SpanId, _ = spanIDs(&line)
	return proto.MarshalOptions{}.MarshalAppend(b, &logs.ScopeLogs{LogRecords: []*logs.LogRecord{record}})
}

func (s logSink) Send(ctx context.Context, batch []Message) ([]Rejection, error) {
	return s.export(ctx, &logsvc.ExportLogsServiceRequest{ResourceLogs: []*logs.ResourceLogs{{
		Resource: s.resource(batch), ScopeLogs: []*logs.ScopeLogs{scope(&logs.ScopeLogs{Scope: ownScope()}, batch)},
	}}}, batch)
}

func ownScope() *common.InstrumentationScope { return &common.InstrumentationScope{Name: "clawtrail"} }

func nanos(t event.Time) uint64 { return uint64(max(t, 0)) * 1e6 }

func text(s string) *common.AnyValue {
	return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: strings.ToValidUTF8(s, "\ufffd")}}
}

// texts makes attributes of keys and values in turn, leaving out the empty ones.
func texts(pairs ...string) (attributes []*common.KeyValue) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			attributes = append(attributes, &common.KeyValue{Key: pairs[i], Value: text(pairs[i+1])})
		}
	}
	return attributes
}
