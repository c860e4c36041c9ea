package report

import (
	"fmt"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// OTLPCoverage sets what OpenTelemetry reported beside what the plugin and the stores did.
type OTLPCoverage struct {
	// Spans of a gateway that the plugin or the stores record. They count in no total.
	EchoedCalls int64 `json:"echoed_tool_calls"`
	EchoedUsage int64 `json:"echoed_usage"` // one for each run
	NativeCalls int64 `json:"native_tool_calls"`
	// Spans that are the only account.
	SoleCalls int64 `json:"sole_tool_calls"`
	SoleUsage int64 `json:"sole_usage"`
}

// OTLPCoverage counts among the events that match q.
func (v *View) OTLPCoverage(q ledger.Query) (c OTLPCoverage, err error) {
	kinds, err := v.Kinds(q)
	for kind, n := range kinds {
		switch action, traced := kind.Action, kind.Sources == event.OTLP; {
		case action == event.EchoToolCall:
			c.EchoedCalls += n
		case action == event.EchoUsage:
			c.EchoedUsage += n
		case traced && action.IsResult():
			c.SoleCalls += n
		case traced && action == event.TokenUsage:
			c.SoleUsage += n
		case kind.Sources&(event.Plugin|event.Poll) != 0 && action == event.ToolInvoked:
			c.NativeCalls += n
		}
	}
	return c, err
}

// Notes says c in words.
func (c *OTLPCoverage) Notes() (notes []string) {
	if c.EchoedCalls+c.EchoedUsage > 0 {
		notes = append(notes, fmt.Sprintf("it also reported %s and the usage of %s, which count in no total; the plugin and the stores have %s",
			Count(c.EchoedCalls, "tool call"), Count(c.EchoedUsage, "run"), Count(c.NativeCalls, "tool call")))
	}
	if missing := c.EchoedCalls - c.NativeCalls; missing > 0 {
		notes = append(notes, "the record may lack "+Count(missing, "tool call")+" that it reported")
	}
	if c.SoleCalls+c.SoleUsage > 0 {
		notes = append(notes, fmt.Sprintf("it alone supplied %s and the usage of %s, with no sender, session or cost",
			Count(c.SoleCalls, "tool call"), Count(c.SoleUsage, "run")))
	}
	return notes
}
