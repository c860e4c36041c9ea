package history

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/goccy/go-json/v2"
)

type object = map[string]any

type person struct{ channel, id, name string }

type model struct {
	provider, name string
	input, output  float64 // dollars for a million tokens
}

var (
	agents = []string{"main", "main", "main", "ops", "research"}
	people = []person{
		{"telegram", "1001", "Alice Archer"}, {"telegram", "1002", "Bob Baker"}, {"telegram", "1003", "Chen Wei"}, {"telegram", "1004", "Dana Díaz"},
		{"discord", "70001", "Alice Archer"}, {"discord", "70005", "Eve Evans"}, {"discord", "70006", "Farid Faraj"}, {"discord", "70007", "Greta Gran"},
	}
	models = []model{{"rig", "alpha", 3, 15}, {"rig", "alpha", 3, 15}, {"rig", "beta", 1, 5}, {"other", "gamma", 5, 25}, {"local", "delta", 0, 0}}
	jobs   = []string{"nightly-report", "inbox-digest", "backup-check"}
)

const (
	workspace = "/home/op/workspace"
	isoTime   = "2006-01-02T15:04:05.000Z"
)

type session struct {
	*generator
	id, key, agent string
	chat           chat
	members        []person // nobody, for a cron job or a subagent
	model          model
	started, now   time.Time
	entries        [][]byte
	leaf           any // the id of the last entry
	context        int64

	run, sender string // of the turn in progress
}

type chat struct{ channel, kind, id string }

func (c chat) ref() string { return "conv_" + c.channel + "_" + c.id }

// conversation adds a session whose turns go on until the history has reached a size.
func (g *generator) conversation(start time.Time, size int64) {
	agent, first := pick(g.Rand, agents), g.IntN(len(people))
	s := g.newSession(agent, start)
	switch who := people[first]; g.IntN(10) {
	case 0:
		s.key = "agent:" + agent + ":cron:" + pick(g.Rand, jobs)
	case 1, 2, 3, 4:
		s.chat, s.members = chat{who.channel, "group", strconv.Itoa(-100200 - first)}, people[first/4*4:][:4]
	default:
		s.chat, s.members = chat{who.channel, "direct", who.id}, []person{who}
	}
	if s.members != nil {
		s.key = fmt.Sprintf("agent:%s:%s:%s:%s", agent, s.chat.channel, s.chat.kind, s.chat.id)
	}
	for more := true; more; more = g.truth.Bytes < size {
		s.wait(min(10*time.Minute, max(2*time.Second, g.End.Sub(s.now)/100)))
		s.turn(g.uuid(), "")
	}
	s.save(g.IntN(8) == 0)
}

func (g *generator) newSession(agent string, start time.Time) *session {
	s := &session{generator: g, id: g.uuid(), agent: agent, model: pick(g.Rand, models), started: start, now: start, context: 9000}
	version := map[Format]int{JSONL: 3, SQLite: 4}[g.Format]
	s.write(object{"type": "session", "version": version, "id": s.id, "timestamp": start.Format(isoTime), "cwd": workspace})
	s.append(object{"type": "model_change", "provider": s.model.provider, "modelId": s.model.name})
	return s
}

func (s *session) save(deleted bool) {
	if s.truth.Sessions++; deleted {
		s.truth.Retired++
	}
	s.wait(time.Minute)
	s.store.addSession(s, deleted)
}

func (s *session) wait(most time.Duration) {
	s.now = s.now.Add(time.Duration(1+s.Int64N(most.Milliseconds())) * time.Millisecond)
}

func encode(value any) []byte {
	data, _ := json.Marshal(value, json.Deterministic(true)) // plain data
	return data
}

func (s *session) write(entry object) {
	line := encode(entry)
	s.entries = append(s.entries, line)
	s.truth.Entries++
	s.truth.Bytes += int64(len(line) + 1)
}

func (s *session) append(entry object) {
	id := s.uuid()
	if s.Format == JSONL {
		id = id[:8]
	}
	entry["id"], entry["parentId"], entry["timestamp"], s.leaf = id, s.leaf, s.now.Format(isoTime), id
	s.write(entry)
}

func (s *session) message(m object) {
	if m["timestamp"] = s.now.UnixMilli(); s.Format == SQLite && m["role"] != "user" {
		m["__openclaw"] = object{"runId": s.run}
	}
	s.append(object{"type": "message", "message": m})
}

// turn adds one run. A subagent's has the sender of the turn that spawned it.
func (s *session) turn(run, sender string) {
	s.run, s.sender = run, sender
	s.truth.Turns++
	s.audit("agent.run.started", "started", "", "")
	prompt := object{"role": "user", "content": s.prose.sentence(4 + s.IntN(40))}
	// 2026.7 stores no sender in a direct chat.
	if s.members != nil && (s.Format == SQLite || s.chat.kind == "group") {
		who := pick(s.Rand, s.members)
		meta := object{"senderId": who.id, "senderName": who.name, "senderIsOwner": who.name == people[0].name}
		if s.Format == SQLite {
			meta["transport"] = object{"channel": who.channel, "conversationRef": s.chat.ref(), "messageId": strconv.Itoa(s.truth.Turns)}
		}
		prompt["__openclaw"], s.sender = meta, who.channel+":"+who.id
	}
	s.message(prompt)
	for range s.IntN(7) {
		s.useTool()
	}
	s.reply("stop", object{"type": "text", "text": s.prose.sentence(5 + s.IntN(120))})
	s.wait(50 * time.Millisecond)
	s.audit("agent.run.finished", "succeeded", "", "")
}

func (s *session) reply(stop string, part object) {
	s.wait(4 * time.Second)
	parts := []object{part}
	if s.IntN(4) == 0 {
		parts = []object{{"type": "thinking", "thinking": s.prose.sentence(10 + s.IntN(80))}, part}
	}
	used := Tokens{Input: 20 + s.Int64N(3000), Output: 20 + s.Int64N(900), CacheRead: s.context, CacheWrite: s.Int64N(3) * s.Int64N(800)}
	s.context = 9000 + (s.context+used.Input+used.Output)%150_000
	cost := (s.model.input*(float64(used.Input+used.CacheWrite)+float64(used.CacheRead)/10) + s.model.output*float64(used.Output)) / 1e6
	s.message(object{"role": "assistant", "content": parts, "api": "openai-completions", "provider": s.model.provider, "model": s.model.name,
		"stopReason": stop, "responseId": fmt.Sprintf("chatcmpl-%016x", s.Uint64()),
		"usage": object{"input": used.Input, "output": used.Output, "cacheRead": used.CacheRead, "cacheWrite": used.CacheWrite,
			"totalTokens": used.Input + used.Output + used.CacheRead + used.CacheWrite, "cost": object{"total": cost}}})
	t := &s.truth
	t.ModelCalls, t.Cost, t.Tokens = t.ModelCalls+1, t.Cost+cost, t.Tokens.plus(used)
	t.ByModel[s.model.name], t.ByAgent[s.agent] = t.ByModel[s.model.name].plus(used), t.ByAgent[s.agent].plus(used)
	if s.sender != "" {
		t.BySender[s.sender] = t.BySender[s.sender].plus(used)
	}
}

// A call is a tool call that has been declared.
type call struct{ id, tool string }

func (s *session) call(tool string, arguments object) call {
	c := call{fmt.Sprintf("call_%012x", s.Int64N(1<<48)), tool}
	s.reply("toolUse", object{"type": "toolCall", "id": c.id, "name": tool, "arguments": arguments})
	s.truth.ToolCalls++
	s.audit("tool.action.started", "started", c.id, tool)
	return c
}

func (s *session) result(c call, text string, details object, failed bool) {
	s.wait(2 * time.Second)
	s.audit("tool.action.finished", map[bool]string{false: "succeeded", true: "failed"}[failed], c.id, c.tool)
	s.message(object{"role": "toolResult", "toolCallId": c.id, "toolName": c.tool, "isError": failed,
		"content": []object{{"type": "text", "text": text}}, "details": details})
}

func (s *session) outputSize() int { return int(100 * math.Pow(float64(s.MaxOutput)/100, s.Float64())) }

func (s *session) useTool() {
	switch n, path := s.IntN(100), s.prose.path(); {
	case n < 55:
		s.exec()
	case n < 77:
		s.result(s.call("read", object{"path": path}), s.prose.output(sourceCode, s.outputSize()), object{}, false)
		s.truth.FilesRead++
	case n < 84:
		content := s.prose.output(sourceCode, s.outputSize()/4)
		s.result(s.call("write", object{"path": path, "content": content}), fmt.Sprintf("Successfully wrote %d bytes to %s", len(content), path), object{}, false)
		s.truth.FilesChanged++
	case n < 94:
		before, after := s.prose.output(sourceCode, 40), s.prose.output(sourceCode, 40)
		s.result(s.call("edit", object{"path": path, "edits": []object{{"oldText": before, "newText": after}}}),
			"Successfully replaced 1 block(s) in "+path+".", object{"diff": "-1 " + before + "+1 " + after}, false)
		s.truth.FilesChanged++
	case n == 99 && s.members != nil && s.IntN(2) == 0:
		s.spawn()
	default:
		s.result(s.call("web_search", object{"query": s.prose.sentence(4)}), s.prose.sentence(20+s.IntN(200)), object{}, false)
	}
}

func (s *session) exec() {
	command := s.prose.command()
	c := s.call("exec", object{"command": command})
	if s.Format == SQLite && s.agent == "ops" && s.IntN(10) == 0 {
		id, asked, allowed := s.uuid(), s.now, s.IntN(4) > 0
		s.wait(time.Minute)
		if s.store.addApproval(s, id, c.id, command, asked, allowed); !allowed {
			refusal := fmt.Sprintf("Exec denied (gateway id=%s, user-denied): %s", id, command)
			s.result(c, refusal, object{"status": "failed", "exitCode": nil, "aggregated": refusal}, true)
			s.truth.ApprovalsDenied++
			return
		}
		s.truth.ApprovalsAllowed++
	}
	output, code := s.prose.output(s.IntN(kinds), s.outputSize()), 0
	if s.truth.Commands++; s.IntN(12) == 0 {
		code = 1 + s.IntN(2)
		s.truth.FailedCommands++
	}
	// OpenClaw stores the output twice, unless that makes the details too large.
	details := object{"status": "completed", "exitCode": code, "durationMs": s.IntN(2000), "cwd": workspace, "aggregated": output}
	if len(output) > 8000 {
		details["persistedDetailsTruncated"] = true
		delete(details, "aggregated")
	}
	s.result(c, output, details, false)
}

func (s *session) spawn() {
	run, label := s.uuid(), s.prose.word()
	c := s.call("sessions_spawn", object{"task": s.prose.sentence(20), "label": label})
	key := "agent:" + s.agent + ":subagent:" + s.uuid()
	accepted := object{"status": "accepted", "childSessionKey": key, "runId": run, "mode": "run"}
	s.result(c, string(encode(accepted)), accepted, false)
	child := s.newSession(s.agent, s.now)
	child.key = key
	child.turn(run, s.sender)
	s.store.addSubagent(child, label)
	child.save(false)
	s.truth.Subagents++
}

func (s *session) audit(action, status, callID, tool string) {
	if callID != "" {
		callID = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(callID)))
	}
	s.store.addAudit(s.now.UnixMilli(), action, status, s.agent, s.key, s.id, s.run, callID, tool)
}
