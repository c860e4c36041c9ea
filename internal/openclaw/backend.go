package openclaw

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	// A CLI backend reaches OpenClaw's own tools through an MCP server, under this prefix.
	loopbackTool = "mcp__openclaw__"
	// That server gives each call an id of its own, which starts with this.
	loopbackCall = "mcp-"
	codexMirror  = "codex-app-server"
)

// exitNote starts the error in which the claude program reports a command that ran and failed.
var exitNote = regexp.MustCompile(`^Exit code (\d{1,3})(?:\n|$)`)

// backend returns the backend that wrote an assistant's message. The embedded one leaves no mark.
func (m *message) backend() string {
	switch {
	case m.API == "cli": // also on the summary of an embedded run
		return cliBackend(m.Provider)
	case m.Meta.MirrorOrigin == codexMirror:
		return event.BackendCodex
	default:
		return ""
	}
}

// cliBackend returns the CLI backend that stands as the provider, if one does.
func cliBackend(provider text) string {
	if !strings.HasSuffix(string(provider), "-cli") {
		return ""
	}
	return string(provider)
}

// cliTool records a half of a CLI backend's call from the stream of tool events.
// The plugin sends those only where OpenClaw fires no hooks for them.
func (l *live) cliTool() error {
	var data struct {
		Phase   text           `json:"phase"`
		Name    text           `json:"name"`
		ID      text           `json:"toolCallId"`
		Args    jsontext.Value `json:"args"`
		Result  hookResult     `json:"result"`
		IsError bool           `json:"isError"`
	}
	if err := l.event.Data.decode(&data); err != nil {
		return decodeFault(err)
	}
	call, at := newToolCall(string(data.ID), string(data.Name), data.Args), l.event.TS.or(l.at)
	l.ctx.SessionID = cmp.Or(l.ctx.SessionID, text(l.c.SessionOfRun(string(l.ctx.RunID))))
	s, run := l.sessionByID(), runOf(l.ctx.RunID, l.ctx.SessionKey)
	if run.Unstored = true; data.Phase == "start" {
		s.CallStarted(call.request(at), run)
		return nil
	}
	result := call.classify(&toolResult{at: at, content: data.Result.Content, details: data.Result.details(), failed: data.IsError})
	result.Run = run
	s.CallEnded(result)
	return nil
}

// describeNotedExit reports false unless r is the error of a command that ran.
func describeNotedExit(e *event.Event, r *toolResult) bool {
	if !r.failed || len(r.details) > 0 {
		return false
	}
	said := r.failure()
	note := exitNote.FindStringSubmatch(said)
	if note == nil {
		return false
	}
	code, _ := strconv.Atoi(note[1]) // the pattern admits only numbers
	e.Info.Outcome, e.Severity, e.Command.ExitCode, e.Command.Output = event.Failed, event.SeverityMedium, &code, said[len(note[0]):]
	return true
}

var codexOperations = map[string]string{"add": "create", "update": "modify", "delete": "delete"}

// codexChanges returns the files of a patch as the Codex harness lists them.
func (c *toolCall) codexChanges() (files []event.File) {
	for _, change := range c.params.Get("changes").Array() {
		kind := change.Get("kind")
		file := event.File{Path: change.Get("path").Str, Operation: codexOperations[cmp.Or(kind.Get("type").Str, kind.Str)], Diff: change.Get("diff").Str}
		if to := kind.Get("move_path").Str; to != "" {
			file.PreviousPath, file.Path, file.Operation = file.Path, to, "move"
		}
		if file.Path != "" {
			files = append(files, file)
		}
	}
	return files
}

// codexMCP reads the "server.tool" of a call that the Codex harness reports as completed.
func (c *toolCall) codexMCP(r *toolResult) event.MCP {
	if server, tool, _ := strings.Cut(c.name, "."); server != "" && tool != "" && r.details.get("status").Str == "completed" {
		return event.MCP{Server: server, Tool: tool}
	}
	return event.MCP{}
}
