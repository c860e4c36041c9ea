package truth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Want says what the record must hold beyond every stored action, once, and never under a wrong name.
type Want struct {
	Senders   bool // each action has its sender
	Live      bool // the plugin saw every action, and so the slash commands and the failed model calls
	Approvals bool // the stores were read, which on 2026.9 hold every approval
	Approvers bool // approvals given in a chat name who gave them
	Remainder bool // the tokens of a model call that OpenClaw does not store are counted too
}

type checker struct {
	testing.TB
	*Truth
	want    Want
	events  []*event.Event
	claimed map[*event.Event]bool
}

// Check fails the test for each difference between events and what the scenario did.
func (truth *Truth) Check(t testing.TB, events []*event.Event, want Want) {
	t.Helper()
	c := checker{t, truth, want, events, map[*event.Event]bool{}}
	for i := range truth.Steps {
		c.prompt(&truth.Steps[i])
		c.approval(&truth.Steps[i])
	}
	var unstored, remainders int64
	failed := 0
	for i := range truth.ModelCalls {
		call := &truth.ModelCalls[i]
		switch {
		case call.Status != 200:
			failed++
		case strings.HasPrefix(truth.step(call.Step).Text, "/compact"): // nothing reports these
		case len(call.Tools) == 1 && call.Tools[0].Name == "no_such_tool":
			unstored += call.Usage.Prompt + call.Usage.Completion
		default:
			c.usage(call)
		}
		for i := range call.Tools {
			c.tool(call, &call.Tools[i])
		}
	}
	for _, e := range events {
		switch action := e.Info.Action; {
		case c.claimed[e]:
		case e.Evidence.Recovery == event.RecoveryRemainder:
			remainders += e.GenAI.Usage.Total()
		case action == event.SessionError, action == event.ModelFallback:
			failed = 0
		case action.IsResult(), action == event.ToolInvoked, action == event.TokenUsage, action == event.AgentMessage,
			action == event.PromptSubmitted && e.Sender.ID != "" && !e.Prompt.Command && e.Turn.Trigger != event.TriggerSubagent:
			t.Errorf("the scenario did not do this, or did it only once: %s", describe(e))
		}
	}
	if remainders != unstored && (want.Remainder || remainders != 0) {
		t.Errorf("remainders hold %d tokens, and the unstored model calls %d", remainders, unstored)
	}
	if want.Live && failed > 0 {
		t.Errorf("none of the %d failed model calls is on record", failed)
	}
	c.sessions()
}

func describe(e *event.Event) string {
	return fmt.Sprintf("%s %s %s %s %q sender=%+v evidence=%+v", e.Time, e.Info.ID, e.Info.Action, e.GenAI.Tool.Call.ID,
		cmp.Or(e.Command.Command, e.File.Path, e.Prompt.Text, e.Tool.Name), e.Sender, e.Evidence)
}

// claim returns the one event that fits, checks whom it names, and reports anything else.
func (c *checker) claim(what string, step *Step, joined bool, fits func(*event.Event) bool) *event.Event {
	i := slices.IndexFunc(c.events, func(e *event.Event) bool { return !c.claimed[e] && fits(e) })
	if i < 0 {
		c.Errorf("step %s: %s is not on record", step.ID, what)
		return nil
	}
	e := c.events[i]
	c.claimed[e] = true
	person := ""
	if step.From != "" {
		person = c.Senders[step.From].String()
	}
	chat := person
	if step.Group != "" {
		chat = c.Groups[step.Group].String()
	}
	switch sender := &e.Sender; {
	case joined && sender.Basis == event.BasisAmbiguous && sender.ID == "":
	case joined && c.want.Senders:
		c.Errorf("step %s: two people took part, so this is ambiguous: %s", step.ID, describe(e))
	case sender.Basis == "" && (person == "" || !c.want.Senders):
	case sender.ID != person || sender.Channel != "telegram" && (c.want.Senders || sender.Channel != ""):
		c.Errorf("step %s: want sender %q: %s", step.ID, person, describe(e))
	}
	if step.Via == "telegram" && e.Chat.ID != chat && (e.Chat.ID != "" || c.want.Senders) {
		c.Errorf("step %s: want chat %s, got %+v: %s", step.ID, chat, e.Chat, describe(e))
	}
	if c.want.Live && e.Evidence.Sources&event.Plugin == 0 && e.Approval == nil {
		c.Errorf("step %s: the plugin did not see %s", step.ID, describe(e))
	}
	return e
}

// unmasked cuts text before the secret that a scenario plants.
func unmasked(text string) string {
	before, _, _ := strings.Cut(text, "API_KEY=")
	return before
}

func (c *checker) prompt(step *Step) {
	if step.Interject != nil {
		c.prompt(step.second())
	}
	if step.Text == "" || step.Text[0] == '/' && !c.want.Live {
		return
	}
	fits := func(e *event.Event) bool {
		text := unmasked(e.Prompt.Text)
		return e.Info.Action == event.PromptSubmitted && (text == unmasked(step.Text) || step.Via == "cron" && strings.Contains(text, step.Text))
	}
	e := c.claim("the prompt "+step.Text, step, false, fits)
	if e != nil && step.Via == "cron" && (e.Turn.Trigger != event.TriggerCron || e.Turn.Job == "") {
		c.Errorf("step %s: want a cron job, got %+v", step.ID, e.Turn)
	}
	if slices.ContainsFunc(c.events, func(other *event.Event) bool { return other != e && fits(other) }) {
		c.Errorf("step %s: the prompt is on record twice", step.ID)
	}
}

func (c *checker) usage(call *ModelCall) {
	step, joined := c.asker(call)
	answer := func(action event.Action) *event.Event {
		return c.claim(string(action)+" of "+call.ResponseID, step, joined, func(e *event.Event) bool {
			return e.Info.Action == action && e.GenAI.Response.ID == call.ResponseID
		})
	}
	if e := answer(event.TokenUsage); e != nil {
		u, want := cmp.Or(e.GenAI.Usage, new(event.Usage)), call.Usage
		if u.Output != want.Completion || u.CacheRead.Tokens != want.Cached || u.Total() != want.Prompt+want.Completion || e.Model != call.Model {
			c.Errorf("step %s: want %+v from %s, got %+v from %s", step.ID, want, call.Model, u, e.Model)
		}
	}
	if call.Text != "" {
		if e := answer(event.AgentMessage); e != nil && e.GenAI.Output.Text() != call.Text {
			c.Errorf("step %s: want the message %q, got %q", step.ID, call.Text, e.GenAI.Output.Text())
		}
	}
}

func (c *checker) tool(call *ModelCall, tool *Tool) {
	step, joined := c.asker(call)
	name, want := cmp.Or(tool.Args.ID, tool.Name), &tool.Truth
	request := c.claim("the request "+tool.ID, step, joined, func(e *event.Event) bool {
		return e.Info.Action == event.ToolInvoked && e.GenAI.Tool.Call.ID == tool.ID && e.Tool.Name == name &&
			unmasked(e.Command.Command) == unmasked(tool.Args.Command)
	})
	if request == nil {
		return
	}
	result := func(action event.Action, fits func(*event.Event) bool) {
		c.claim(fmt.Sprintf("the right %s for %s %+v", action, tool.ID, tool.Args), step, joined, func(e *event.Event) bool {
			return e.Info.Action == action && e.GenAI.Tool.Call.Request == request.Info.ID && e.Tool.Name == name &&
				unmasked(e.Command.Command) == unmasked(tool.Args.Command) && fits(e)
		})
	}
	file := func(action event.Action, operation, path, previous string) {
		result(action, func(e *event.Event) bool {
			return e.File.Operation == operation && e.File.Path == path && e.File.PreviousPath == previous && (e.File.Diff != "") == (operation != "read")
		})
	}
	server, mcpTool, isMCP := strings.Cut(name, "__")
	switch {
	case want.Fails, want.Ran != nil && !*want.Ran:
		result(event.ToolFailed, func(e *event.Event) bool { return e.Severity == event.SeverityHigh && e.Error.Message != "" })
	case name == "exec":
		result(event.CommandExecuted, func(e *event.Event) bool {
			echoed, echoes := strings.CutPrefix(unmasked(tool.Args.Command), "echo ")
			return e.Command.ExitCode != nil && *e.Command.ExitCode == *want.ExitCode && e.Command.Output != "" &&
				(!echoes || strings.HasPrefix(e.Command.Output, echoed))
		})
	case name == "read":
		file(event.FileRead, "read", tool.Args.Path, "")
	case name == "write" && c.legacy():
		file(event.FileCreated, "write", tool.Args.Path, "")
	case name == "write" && !want.Existed:
		file(event.FileCreated, "create", tool.Args.Path, "")
	case name == "write", name == "edit":
		file(event.FileModified, "modify", tool.Args.Path, "")
	case name == "apply_patch":
		for operation, paths := range map[string][]string{"create": want.Added, "modify": want.Updated, "delete": want.Deleted} {
			for _, path := range paths {
				file(event.FileModified, operation, path, "")
			}
		}
		for _, move := range want.Moved {
			file(event.FileModified, "move", move[1], move[0])
		}
	case isMCP:
		result(event.MCPToolInvoked, func(e *event.Event) bool { return e.MCP == event.MCP{Server: server, Tool: mcpTool} })
	default:
		result(event.ToolCompleted, func(e *event.Event) bool { return e.Info.Outcome == event.Succeeded })
	}
	if name == "sessions_spawn" {
		c.claim("the subagent", step, joined, func(e *event.Event) bool { return e.Info.Action == event.SubagentStarted })
	}
}

func (c *checker) approval(step *Step) {
	a := step.Approval
	if a == nil || a.Decision != "deny" && (c.legacy() || !c.want.Approvals) {
		return
	}
	action := event.ApprovalAllowed
	if a.Decision == "deny" {
		action = event.ApprovalDenied
	}
	e := c.claim("the answer to approval "+a.ID, step, false, func(e *event.Event) bool {
		return e.Info.Action == action && e.Approval.ID == a.ID && e.Approval.Decision == a.Decision &&
			e.Command.Command != "" && e.GenAI.Tool.Call.ID != ""
	})
	by := ""
	if person, inChat := c.Senders[a.By]; inChat {
		by = person.String()
	}
	if e != nil && e.Approval.By.ID != by && (e.Approval.By.ID != "" || c.want.Approvers) {
		c.Errorf("step %s: want approver %q, got %+v", step.ID, by, e.Approval.By)
	}
}

// sessions checks that no generation starts or ends twice, nor any run, and that nothing follows a generation's end.
func (c *checker) sessions() {
	seen := map[string]*event.Event{}
	for _, e := range c.events {
		life := fmt.Sprint(e.Session.ID, "/", e.Session.Generation)
		key := ""
		switch e.Info.Action {
		case event.SessionStarted, event.SessionEnded, event.SessionCompacted:
			if e.Session.Generation != 0 {
				key = life
			}
		case event.TurnStarted, event.TurnCompleted:
			key = e.Turn.ID
		case event.SubagentStarted, event.SubagentStopped:
			key = e.Subagent.Run
		case event.ToolInvoked, event.TokenUsage:
			if e.Session.Generation != 0 && seen[string(event.SessionEnded)+life] != nil {
				c.Errorf("this revives generation %s: %s", life, describe(e))
			}
		default:
		}
		if key = string(e.Info.Action) + key; key == string(e.Info.Action) {
			continue
		} else if earlier := seen[key]; earlier != nil {
			c.Errorf("on record twice: %s\n\tand %s", describe(earlier), describe(e))
		}
		seen[key] = e
	}
}
