package synthetic

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Person is somebody on one chat app.
type Person struct {
	Channel, ID, Name string
	Owner             bool
}

// Model is a model with its prices, in dollars for a million tokens.
type Model struct {
	Provider, Name string
	Input, Output  float64
}

// Turn is one run of an agent, which a person or a cron job starts.
type Turn struct {
	Agent string // main unless set
	From  *Person
	Group string // the chat's id, unless it is a direct one
	Job   string
	Model *Model
	// Failed is the model that was tried first.
	Failed      *Model
	Ask, Answer string
	Steps       []Step
}

// Step is a tool call, or a message that enters the turn. One of its first seven fields is set.
type Step struct {
	Exec, Read, Write, Edit, Patch, Tool string
	Spawn                                *Turn

	Think    string
	Output   string // also the content that is read or written
	Exit     int
	Old, New string
	Args     map[string]any
	Label    string // of a subagent

	From *Person // with Say, who interjects; with Decision, who answers the approval
	Say  string
	// Decision is allow-once or deny, for a command that needs approval.
	Decision string
}

// A run is a turn being played.
type run struct {
	*Gateway
	*Turn
	in       *session
	id       string
	ctx      object
	spent    [4]int
	children []func()
}

// Play plays a turn at the given time, or once the turn before it has ended.
func (g *Gateway) Play(at event.Time, t *Turn) {
	g.now = max(g.now+event.Second, at)
	key := "agent:" + cmp.Or(t.Agent, "main") + ":"
	switch {
	case t.Job != "":
		key += "cron:" + t.Job + ":run:" + g.uuid()
	case t.Group != "":
		key += t.From.Channel + ":group:" + t.Group
	default:
		key += t.From.Channel + ":direct:" + t.From.ID
	}
	g.play(key, g.uuid(), t)
}

func (g *Gateway) play(key, id string, t *Turn) {
	s := g.session(key)
	r := &run{Gateway: g, Turn: t, in: s, id: id}
	r.ctx = object{"runId": id, "agentId": s.agent, "sessionKey": key, "sessionId": s.id, "workspaceDir": g.Workspace, "trigger": "user"}
	switch {
	case t.Job != "":
		r.ctx["trigger"] = "cron"
		g.message(s, object{"role": "user", "content": t.Ask, "provenance": object{"kind": "internal_system", "sourceTool": "cron", "jobId": t.Job}})
	case t.From != nil:
		maps.Copy(r.ctx, object{"channel": t.From.Channel, "accountId": "default", "chatId": cmp.Or(t.Group, t.From.ID), "senderId": t.From.ID})
		r.prompt(t.From, t.Ask)
	default:
		g.message(s, object{"role": "user", "content": t.Ask})
	}
	g.wait(300)
	first := cmp.Or(t.Failed, t.Model)
	g.send("llm_input", object{"provider": first.Provider, "model": first.Name}, r.ctx)
	r.lifecycle(object{"phase": "start", "startedAt": int64(g.now)})
	r.audit("agent.run.started", "started")
	if t.Failed != nil {
		r.failOver()
	}
	for i := range t.Steps {
		r.step(&t.Steps[i])
	}
	r.reply("", object{"type": "text", "text": t.Answer})
	g.send("llm_output", object{"provider": t.Model.Provider, "model": t.Model.Name, "harnessId": event.BackendEmbedded,
		"contextTokenBudget": 200_000, "usage": t.Model.usage(r.spent)}, r.ctx)
	g.wait(40)
	r.lifecycle(object{"phase": "end", "stopReason": "stop", "endedAt": int64(g.now)})
	r.audit("agent.run.finished", "succeeded")
	for _, child := range r.children {
		child()
	}
}

// receive announces a chat message, and returns its id.
func (r *run) receive(from *Person, text string) string {
	id, chat := strconv.Itoa(1000+r.random.IntN(90_000)), cmp.Or(r.Group, from.ID)
	r.send("message_received", object{"content": text, "timestamp": int64(r.now), "messageId": id, "senderId": from.ID, "metadata": object{"senderName": from.Name}},
		object{"sessionKey": r.in.key, "accountId": "default", "channelId": from.Channel, "conversationId": chat})
	return id
}

func (r *run) prompt(from *Person, text string) {
	chat, kind := r.Group, "group"
	if chat == "" {
		chat, kind = from.ID, "direct"
	}
	ref := "conv_" + from.Channel + "_" + chat
	r.insert(table{r.in.agent, "conversations"}, ref, kind, chat)
	r.message(r.in, object{"role": "user", "content": text, "__openclaw": object{"senderId": from.ID, "senderName": from.Name, "senderIsOwner": from.Owner,
		"transport": object{"channel": from.Channel, "conversationRef": ref, "messageId": r.receive(from, text)}}})
}

func (r *run) lifecycle(data object) {
	r.send("@agent_event", object{"runId": r.id, "sessionId": r.in.id, "sessionKey": r.in.key, "stream": "lifecycle", "ts": int64(r.now), "data": data}, nil)
}

func (r *run) audit(action, status string) {
	r.insert(table{name: "audit_events"}, nil, int64(r.now), action, status, r.in.agent, r.in.key, r.in.id, r.id, nil, nil)
}

func (r *run) failOver() {
	const reason = "503 the model is overloaded"
	r.wait(20 * event.Second)
	from, to := r.Failed, r.Model
	r.send("llm_output", object{"provider": from.Provider, "model": from.Name, "harnessId": event.BackendEmbedded, "lastAssistant": object{
		"role": "assistant", "provider": from.Provider, "model": from.Name, "stopReason": "error", "errorMessage": reason, "timestamp": int64(r.now)}}, r.ctx)
	r.lifecycle(object{"phase": "fallback_step", "fallbackStepFromModel": from.Provider + "/" + from.Name, "fallbackStepToModel": to.Provider + "/" + to.Name,
		"fallbackStepFromFailureReason": "server_error", "fallbackStepFromFailureDetail": reason, "fallbackStepFinalOutcome": "next_fallback"})
	r.send("llm_input", object{"provider": to.Provider, "model": to.Name}, r.ctx)
}

// usage prices input, output, cache reads and cache writes.
func (m *Model) usage(n [4]int) object {
	cost := (m.Input*(float64(n[0])+float64(n[2])/10+float64(n[3])*1.25) + m.Output*float64(n[1])) / 1e6
	return object{"input": n[0], "output": n[1], "cacheRead": n[2], "cacheWrite": n[3], "cost": object{"total": cost}}
}

func (r *run) reply(thinking string, part object) {
	r.wait(3 * event.Second)
	parts, stop := []object{part}, "stop"
	if thinking != "" {
		parts = []object{{"type": "thinking", "thinking": thinking}, part}
	}
	if part["type"] == "toolCall" {
		stop = "toolUse"
	}
	used := [4]int{200 + r.random.IntN(2500), 40 + len(encode(parts))/3, r.in.context, r.random.IntN(1200)}
	r.in.context = 9000 + (r.in.context-9000+used[0]+used[1])%120_000
	for i, n := range used {
		r.spent[i] += n
	}
	r.message(r.in, object{"role": "assistant", "content": parts, "provider": r.Model.Provider, "model": r.Model.Name,
		"stopReason": stop, "usage": r.Model.usage(used), "__openclaw": object{"runId": r.id}})
}

func (r *run) step(s *Step) {
	if s.Say != "" {
		r.wait(2 * event.Second)
		r.prompt(s.From, s.Say)
		return
	}
	tool, args := s.call()
	id := fmt.Sprintf("call_%012x", r.random.Int64N(1<<48))
	r.reply(s.Think, object{"type": "toolCall", "id": id, "name": tool, "arguments": args})
	hook, began := object{"toolName": tool, "toolCallId": id, "params": args}, r.now
	r.send("before_tool_call", hook, r.ctx)
	r.wait(900)

	text, details, failed := s.Output, object{}, false
	switch {
	case s.Exec != "":
		details = object{"status": "completed", "exitCode": s.Exit, "durationMs": int64(r.now - began), "cwd": r.Workspace, "aggregated": text}
		if approval := r.approve(s, id); s.Decision == "deny" {
			text, failed = fmt.Sprintf("Exec denied (gateway id=%s, user-denied): %s", approval, s.Exec), true
			details, hook["error"] = object{"status": "failed", "aggregated": text}, text
		}
	case s.Write != "":
		text, details = "Wrote "+s.Write, object{"created": true}
	case s.Edit != "":
		text, details = "Edited "+s.Edit, object{"patch": fmt.Sprintf("--- %s\n+++ %[1]s\n@@\n%s%s", s.Edit, marked("-", s.Old), marked("+", s.New))}
	case s.Spawn != nil:
		details = r.spawn(s)
	}
	content := []object{{"type": "text", "text": text}}
	hook["result"], hook["durationMs"] = object{"content": content, "details": details}, int64(r.now-began)
	r.send("after_tool_call", hook, r.ctx)
	r.message(r.in, object{"role": "toolResult", "toolCallId": id, "toolName": tool, "content": content, "details": details,
		"isError": failed, "__openclaw": object{"runId": r.id}})
}

func marked(sign, text string) string {
	return sign + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+sign) + "\n"
}

func (s *Step) call() (tool string, args object) {
	switch {
	case s.Exec != "":
		return "exec", object{"command": s.Exec}
	case s.Read != "":
		return "read", object{"path": s.Read}
	case s.Write != "":
		return "write", object{"path": s.Write, "content": s.Output}
	case s.Edit != "":
		return "edit", object{"path": s.Edit, "edits": []object{{"oldText": s.Old, "newText": s.New}}}
	case s.Patch != "":
		return "apply_patch", object{"input": "*** Begin Patch\n" + s.Patch + "*** End Patch"}
	case s.Spawn != nil:
		return "sessions_spawn", object{"task": s.Spawn.Ask, "label": s.Label}
	default:
		return s.Tool, s.Args
	}
}

// approve has a command's approval asked for and answered, if it needs one, and returns its id.
func (r *run) approve(s *Step, call string) (id string) {
	if s.Decision == "" {
		return ""
	}
	id, asked, status := r.uuid(), r.now, "allowed"
	if s.Decision == "deny" {
		status = "denied"
	}
	r.lifecycle(object{"phase": "waiting-approval", "approvalId": id, "toolCallId": call})
	r.wait(30 * event.Second)
	r.receive(s.From, "/approve "+id+" "+s.Decision)
	r.wait(200)
	r.insert(table{name: "operator_approvals"}, id, status, s.Decision, "user", "channel", r.in.agent, r.in.key, r.id, call,
		string(encode(object{"kind": "exec", "commandText": s.Exec, "host": "gateway"})), int64(asked), int64(r.now), int64(r.now))
	return id
}

// spawn starts a subagent, which runs once its parent has answered.
func (r *run) spawn(s *Step) (details object) {
	key, id, created := "agent:"+r.in.agent+":subagent:"+r.uuid(), r.uuid(), r.now
	model := s.Spawn.Model.Provider + "/" + s.Spawn.Model.Name
	r.send("subagent_spawned", object{"runId": id, "childSessionKey": key, "label": s.Label, "mode": "run", "resolvedModel": model}, nil)
	r.children = append(r.children, func() {
		r.play(key, id, s.Spawn)
		r.send("subagent_ended", object{"runId": id, "targetSessionKey": key, "reason": "subagent-complete", "outcome": "ok", "endedAt": int64(r.now)}, nil)
		r.insert(table{name: "subagent_runs"}, id, key, int64(created), string(encode(object{"label": s.Label, "model": model, "spawnMode": "run",
			"endedReason": "subagent-complete", "execution": object{"endedAt": int64(r.now), "outcome": object{"status": "ok"}}})))
	})
	return object{"status": "accepted", "childSessionKey": key, "runId": id, "mode": "run", "resolvedModel": model}
}
