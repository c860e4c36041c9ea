package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Fact is one thing that is known of an event, in words.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

var bases = map[event.Basis]string{
	event.BasisNative:    "named on the message",
	event.BasisRun:       "started the run",
	event.BasisParentRun: "started the run that spawned this one",
}

// Facts lists what is known of e, but for its text.
func (v *View) Facts(e *event.Event) []Fact {
	when := func(applies bool, text string) string {
		if !applies {
			return ""
		}
		return text
	}
	label := func(name, value string) string { return when(value != "", name+" "+value) }
	instant := func(t event.Time) string { return when(t != 0, v.Local(t).Format("2006-01-02 15:04:05.000 MST")) }
	approval, child, health := cmp.Or(e.Approval, &event.Approval{}), cmp.Or(e.Subagent, &event.Subagent{}), cmp.Or(e.Health, &event.Health{})
	usage, context := cmp.Or(e.GenAI.Usage, &event.Usage{}), e.GenAI.Context
	policy := cmp.Or(e.Policy, &event.Policy{})
	var matched []string
	for _, id := range cmp.Or(e.Finding, &event.Finding{}).Events {
		matched = append(matched, id.Short())
	}
	key, request := e.Sender.Key(), e.GenAI.Tool.Call.Request

	facts := []Fact{
		{"Event", e.Info.ID.String()},
		{"Time", instant(e.Time)},
		{"Result", join(", ", cmp.Or(result(e), words(e.Info.Outcome)), Duration(e), e.Error.Type)},
		{"Severity", when(e.Severity.Rank() > 0, string(e.Severity))},
		{"Person", v.People.Of(key)},
		{"Sender", join(", ", join(" ", cmp.Or(key, v.Who(e)), bracket(e.Sender.Name)), when(e.Sender.Owner != nil && *e.Sender.Owner, "owner"),
			bases[e.Sender.Basis], when(e.Evidence.Missing.Sender != event.Unknown, words(e.Evidence.Missing.Sender)))},
		{"Chat", join(", ", join(" ", e.Channel(), e.Chat.Type, e.Chat.ID), label("thread", e.Chat.Thread), label("message", e.Chat.MessageID))},
		{"Gateway", join(" ", e.Gateway.ID, bracket(e.Gateway.Name))},
		{"Agent", e.GenAI.Agent.ID},
		{"Session", join(", ", e.Session.ID, e.GenAI.Conversation.ID, label("spawned by", ShortID(e.Session.ParentID)))},
		{"Run", join(", ", e.Turn.ID, label("trigger", string(e.Turn.Trigger)), label("job", e.Turn.Job),
			label("backend", e.Turn.Backend), label("spawned by", ShortID(e.Turn.ParentID)))},
		{"Tool", join(", ", e.Tool.Name, label("MCP server", e.MCP.Server), label("call", e.GenAI.Tool.Call.ID),
			when(!request.IsZero(), "requested in "+request.Short()))},
		{"File", join(" → ", e.File.PreviousPath, e.File.Path)},
		{"Directory", cmp.Or(e.Command.Cwd, e.Session.Directory)},
		{"Repository", e.Repository},
		{"Ran", join(", ", label("on", e.Command.Host), when(e.Command.Elevated, "elevated"), when(e.Command.Background, "in the background"))},
		{"Approval", join(", ", approval.ID, approval.Decision, decider(approval), label("via", approval.Via))},
		{"Rule", join(", ", policy.ID, policy.Name, policy.Decision, policy.Reason)},
		{"Matched", strings.Join(matched, ", ")},
		{"Subagent", join(", ", child.Label, child.Key, label("run", child.Run), label("model", child.Model))},
		{"Model", join(", ", when(e.Info.Action != event.TokenUsage, model(e)), label("selected", e.GenAI.Request.Model), label("answered by", e.GenAI.Response.Model))},
		{"Tokens", when(e.Info.Action == event.TokenUsage, tokens(e))},
		{"Cost", join(", ", when(usage.EstimatedCost > 0, fmt.Sprintf("$%.6f by OpenClaw's estimate", usage.EstimatedCost)),
			when(usage.Cost > 0, fmt.Sprintf("$%.6f as the provider reported", usage.Cost)))},
		{"Context", when(context.Used > 0, Count(context.Used, "token")+when(context.Limit > 0, " of "+humanize.Comma(context.Limit)))},
		{"Period", join(" ", label("from", instant(health.Since)), label("until", instant(health.Until)))},
		{"Message", e.Message},
		{"Seen by", join(", ", strings.Join(e.Evidence.Sources.Names(), " and "), fmt.Sprint("record ", e.Sequence))},
	}
	for _, caveat := range Caveats(e) {
		facts = append(facts, Fact{"Note", caveat})
	}
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
}
