package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Item is an event in words, for a list or a timeline.
type Item struct {
	ID       event.ID       `json:"id"`
	Time     event.Time     `json:"timestamp"`
	Action   event.Action   `json:"action"`
	Severity event.Severity `json:"severity"`
	Summary
	Failed   bool    `json:"failed,omitzero"` // it was refused, or did not end well
	Duration string  `json:"duration,omitzero"`
	Cost     Dollars `json:"cost_usd,omitzero"`

	Who     string   `json:"who,omitzero"`
	Sender  string   `json:"sender,omitzero"`
	Person  string   `json:"person,omitzero"` // for the filter of that name
	Nobody  string   `json:"nobody,omitzero"` // why there is no sender
	Where   string   `json:"where,omitzero"`
	Gateway string   `json:"gateway,omitzero"` // its name, in a fleet
	Agent   string   `json:"agent,omitzero"`
	Job     string   `json:"job,omitzero"`
	Session string   `json:"session,omitzero"`
	Run     string   `json:"run,omitzero"`
	Path    string   `json:"path,omitzero"`
	Request event.ID `json:"request,omitzero"` // the event that began this call
	Depth   int      `json:"depth,omitzero"`   // in a timeline, how many subagents deep

	Marks    []Mark        `json:"marks,omitempty"`
	Passages []Passage     `json:"passages,omitempty"`
	Abridged bool          `json:"abridged,omitzero"` // the passages are only their beginnings
	Rule     *event.Policy `json:"rule,omitzero"`
	Evidence []*Item       `json:"evidence,omitempty"` // of a finding, what is left of the events that it matched
}

// Length says how much of an event's text an item holds.
type Length int

// The lengths.
const (
	Line    Length = iota // the start of its summary
	Excerpt               // and of each passage
	Whole
)

const (
	lineBytes    = 400
	excerptBytes = 1200
	excerptLines = 14
)

// Item describes e.
func (v *View) Item(e *event.Event, length Length) (*Item, error) {
	outcome, key := e.Info.Outcome, e.Sender.Key()
	item := &Item{
		ID: e.Info.ID, Time: e.Time, Action: e.Info.Action, Severity: e.Severity, Summary: Summarize(e), Duration: Duration(e),
		Failed: outcome != "" && outcome != event.Succeeded && outcome != event.OutcomeUnknown || e.Info.Action == event.ApprovalDenied ||
			e.Command.ExitCode != nil && *e.Command.ExitCode != 0,
		Who: v.Who(e), Sender: key, Person: cmp.Or(v.People.Of(key), key), Where: Where(e), Agent: e.GenAI.Agent.ID, Job: e.Turn.Job,
		Session: cmp.Or(e.Session.ID, e.GenAI.Conversation.ID), Run: e.Turn.ID, Path: e.File.Path, Marks: Marks(e), Rule: e.Policy,
		Request: e.GenAI.Tool.Call.Request, Gateway: e.Gateway.Name,
	}
	if key == "" && item.Who != "" {
		item.Nobody = cmp.Or(whyNobody[item.Who], whyNobody["(unknown)"])
	}
	if e.GenAI.Usage != nil {
		slice := ledger.SliceOf(e)
		item.Cost = v.cost(&slice)
	}
	if length != Line {
		// What the summary holds whole is not repeated, and a passage takes the place of a summary that it repeats.
		item.Passages = slices.DeleteFunc(Passages(e), func(p Passage) bool {
			return length == Excerpt && p.Text != item.Object && (p.Kind == "command" || p.Kind == "arguments" || p.Kind == "error") &&
				len(item.Object) <= lineBytes && strings.HasSuffix(item.Object, p.Text)
		})
		if len(item.Passages) > 0 && item.Passages[0].Text == item.Object {
			item.Object = ""
		}
	}
	if start := beginning(item.Object, lineBytes, lineBytes); start != item.Object {
		item.Object = start + "…"
	}
	for i, p := range item.Passages {
		if start := beginning(p.Text, excerptBytes, excerptLines); length == Excerpt && start != p.Text && p.Kind != "command" {
			item.Passages[i].Text, item.Abridged = start, true
		}
	}
	if e.Finding == nil || len(e.Finding.Events) == 0 {
		return item, nil
	}
	var err error
	item.Evidence, err = v.items(ledger.Query{IDs: e.Finding.Events, Gateways: gatewayOf(e)}, Line)
	return item, err
}

var whyNobody = map[string]string{
	"(ambiguous)": "More than one person took part in this turn",
	"(cron)":      "A cron job started this turn, not a person",
	"(heartbeat)": "The heartbeat started this turn, not a person",
	"(unknown)":   "OpenClaw named nobody, as in web chat and on the command line",
}

// beginning returns no more than size bytes and so many lines of text.
func beginning(text string, size, lines int) string {
	if len(text) > size {
		text = strings.ToValidUTF8(text[:size], "")
	}
	if parts := strings.SplitAfterN(text, "\n", lines+1); len(parts) > lines {
		return strings.TrimSuffix(text, parts[lines])
	}
	return text
}

func (v *View) items(q ledger.Query, length Length) (items []*Item, err error) {
	for found, err := range v.Events(q) {
		if err != nil {
			return nil, err
		}
		found.Finding = nil // so evidence has none of its own
		item, err := v.Item(found.Event, length)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// Causes returns the last few prompts that led to e, oldest first: those of the run that spawned its own, then its own run's.
func (v *View) Causes(e *event.Event) ([]*Item, error) {
	runs := distinct([]string{e.Turn.ParentID, e.Turn.ID})
	if len(runs) == 0 {
		return nil, nil
	}
	prompts, err := v.items(ledger.Query{Runs: runs, Gateways: gatewayOf(e), Actions: []string{string(event.PromptSubmitted)}, Until: e.Time + 1, Newest: true, Limit: 5}, Excerpt)
	slices.Reverse(prompts)
	return slices.DeleteFunc(prompts, func(prompt *Item) bool { return prompt.ID == e.Info.ID }), err
}
