package openclaw

import (
	"cmp"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	dispatcher   = "tool_call"         // runs the tool that its arguments name
	nestedPrefix = "tool_search_code:" // starts the id of a call made inside another
)

type toolKind int

const (
	otherTool toolKind = iota
	execTool
	processTool
	readTool
	writeTool
	editTool
	patchTool
	spawnTool
)

var toolKinds = map[string]toolKind{
	"exec": execTool, "process": processTool,
	"read": readTool, "write": writeTool, "edit": editTool, "apply_patch": patchTool,
	"sessions_spawn": spawnTool,
	// The claude program's, as 2026.7 passes them on. 2026.9 puts them in snake case, and calls Bash exec.
	"Bash": execTool, "Read": readTool, "Write": writeTool, "Edit": editTool, "MultiEdit": editTool, "multi_edit": editTool,
	// The Codex harness's.
	"bash": execTool,
}

// toolCall is a call to a real tool, from any source.
type toolCall struct {
	id, outer, name string
	dispatched      bool
	params          gjson.Result
}

func newToolCall(id, name string, params jsontext.Value) toolCall {
	call := toolCall{id: id, name: strings.TrimPrefix(name, loopbackTool), params: gjson.ParseBytes(params)}
	if inner, nested := strings.CutPrefix(id, nestedPrefix); nested {
		call.outer = inner[:max(0, strings.LastIndex(inner, ":"+name+":"))]
	}
	if name == dispatcher {
		call.dispatched = true
		if target := call.params.Get("id").Str; target != "" {
			call.name, call.params = target[strings.LastIndexByte(target, ':')+1:], call.params.Get("args")
		}
	}
	return call
}

func (c *toolCall) kind() toolKind { return toolKinds[c.name] }

// param returns the first of the named string parameters that is set.
func (c *toolCall) param(names ...string) string {
	for _, name := range names {
		if value := c.params.Get(name).Str; value != "" {
			return value
		}
	}
	return ""
}

// describe returns an event with what the call's arguments say.
func (c *toolCall) describe(action event.Action, at event.Time) *event.Event {
	e := event.New(action, at)
	e.Tool.Name = c.name
	switch c.kind() {
	case execTool:
		e.Command = event.Command{Command: c.param("command"), Cwd: c.param("workdir", "cwd"), Elevated: c.params.Get("elevated").Bool()}
		if host := c.param("host"); host != "auto" {
			e.Command.Host = host
		}
	case readTool, writeTool, editTool:
		e.File.Path = c.param("path", "file_path")
	case otherTool:
		e.MCP = mcpOfName(c.name)
	default:
	}
	return e
}

func (c *toolCall) arguments() jsontext.Value {
	if c.params.Type == gjson.Null {
		return nil
	}
	return jsontext.Value(strings.TrimSpace(c.params.Raw))
}

func (c *toolCall) request(at event.Time) correlate.Call {
	e := c.describe(event.ToolInvoked, at)
	e.GenAI.Tool.Call.Arguments = c.arguments()
	return correlate.Call{ID: c.id, Outer: c.outer, Dispatch: c.dispatched, Request: e}
}

// mcpOfName reads "mcp__server__tool" or "server__tool".
func mcpOfName(name string) event.MCP {
	for _, rest := range []string{strings.TrimPrefix(name, "mcp__"), name} {
		if server, tool, _ := strings.Cut(rest, "__"); server != "" && tool != "" {
			return event.MCP{Server: server, Tool: tool}
		}
	}
	return event.MCP{}
}

// toolResult is what came of a call.
type toolResult struct {
	at       event.Time
	content  content
	details  members
	failed   bool
	error    string
	duration *int64
	rest     jsontext.Value // other fields of the hook
}

// raw returns the result for raw.openclaw, less the details that the event holds elsewhere.
func (r *toolResult) raw(withText bool, promoted ...string) jsontext.Value {
	type result struct {
		Content []keptPart     `json:"content,omitzero"`
		Details jsontext.Value `json:"details,omitzero"`
	}
	return rawOf(struct {
		Result result         `json:"result,omitzero"`
		Rest   jsontext.Value `json:",embed"`
	}{result{r.content.kept(withText), r.details.without(promoted...)}, r.rest})
}

// failure returns the fullest account of what went wrong.
func (r *toolResult) failure() string {
	return cmp.Or(r.details.get("error").Str, r.content.text(), r.error)
}

// classify is the one place that says what a finished call did.
func (c *toolCall) classify(r *toolResult) correlate.Result {
	if wrapped := r.details.get("result"); c.dispatched && wrapped.IsObject() {
		r.details, r.content = membersOf(wrapped.Get("details")), content{{Type: "text", Text: text(wrapped.Get("content.0.text").Str)}}
	}
	started := r.at
	if r.duration != nil {
		started -= event.Time(*r.duration)
	}
	out := correlate.Result{Call: correlate.Call{ID: c.id, Outer: c.outer, Dispatch: c.dispatched}}
	out.Describe = func() *event.Event { return c.request(started).Request }

	e := c.describe(event.ToolCompleted, r.at)
	e.Info.Outcome, e.Raw.DurationMS = event.Succeeded, r.duration
	if server := r.details.get("mcpServer").Str; server != "" {
		e.MCP = event.MCP{Server: server, Tool: cmp.Or(r.details.get("mcpTool").Str, e.MCP.Tool)}
	}
	e.MCP = cmp.Or(e.MCP, c.codexMCP(r))
	out.Events = []*event.Event{e}

	status := r.details.get("status").Str
	switch kind := c.kind(); {
	case status == "skipped":
		e.Info.Outcome = event.Cancelled
		c.keepAll(e, r)
	case kind == execTool && e.Command.Command != "" && c.classifyExec(&out, r):
	case kind == processTool && c.classifyPoll(&out, r):
	case r.failed || status == "error" || status == "blocked":
		c.fail(e, r)
	case e.File.Path != "":
		c.classifyFile(e, r)
	case kind == patchTool && c.classifyPatch(&out, r):
	default:
		if c.keepAll(e, r); e.MCP.Server != "" {
			e.Info.Action = event.MCPToolInvoked
		}
		if run, key := r.details.get("runId").Str, r.details.get("childSessionKey").Str; kind == spawnTool && run != "" && key != "" {
			out.Spawned = event.New(event.SubagentStarted, r.at)
			out.Spawned.Subagent = &event.Subagent{Key: key, Run: run, Label: c.param("label"), Model: r.details.get("resolvedModel").Str}
			out.Spawned.Raw.SubagentMode = r.details.get("mode").Str
		}
	}
	return out
}

// keepAll gives e the arguments and result of a call that has no fields of its own for them.
func (c *toolCall) keepAll(e *event.Event, r *toolResult) {
	e.GenAI.Tool.Call.Arguments, e.GenAI.Tool.Call.Result = c.arguments(), r.content.text()
	e.Raw.OpenClaw = r.raw(true)
}

func (c *toolCall) fail(e *event.Event, r *toolResult) {
	e.Info.Action, e.Info.Outcome, e.Severity = event.ToolFailed, event.Failed, event.SeverityHigh
	if status := r.details.get("status").Str; status == "blocked" || status == "forbidden" {
		e.Info.Outcome = event.Denied
	} else if len(r.details) == 0 && r.failure() == "Aborted" { // its turn was stopped; how far it got is not said
		e.Info.Outcome = event.Cancelled
	}
	e.Error = event.Error{Type: cmp.Or(r.details.get("failureKind").Str, r.details.get("deniedReason").Str), Message: r.failure()}
	e.GenAI.Tool.Call.Arguments, e.Raw.OpenClaw = c.arguments(), r.raw(false, "aggregated", "error")
}
