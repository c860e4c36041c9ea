// Package synthetic plays scripted turns as OpenClaw 2026.9 would report and
// store them. It runs nothing: a command and its output are both data.
package synthetic

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

type object = map[string]any

// Gateway keeps what the turns played so far have stored and sent. Its clock only moves on.
type Gateway struct {
	Workspace string
	// Plugin says what becomes of the plugin's envelopes from here on.
	Plugin Plugin

	now       event.Time
	random    *rand.Rand
	sessions  map[string]*session // by key
	rows      map[table][][]any
	envelopes [][]byte
	dropped   struct {
		count        int
		since, until event.Time
	}
}

// Plugin is the state of clawtrail's plugin.
type Plugin int

// The states.
const (
	Absent Plugin = iota
	Sending
	Dropping // its queue is full
)

type session struct {
	id, key, agent string
	entries        int
	context        int // tokens
}

// New returns a gateway that has done nothing yet.
func New(workspace string) *Gateway {
	return &Gateway{Workspace: workspace, random: rand.New(rand.NewPCG(1, 1)), sessions: map[string]*session{}, rows: map[table][][]any{}}
}

// Envelopes returns all that the plugin sends, as lines: its handshake, its envelopes and a goodbye.
func (g *Gateway) Envelopes() [][]byte {
	g.Plugin = Sending
	g.send("@goodbye", nil, nil)
	hello := object{"hello": 1, "boot": "synthetic", "openclaw": event.OpenClawSeptember, "gateway": true, "conversationAccess": true}
	return append([][]byte{encode(hello)}, g.envelopes...)
}

func encode(value any) []byte {
	data, _ := json.Marshal(value, json.Deterministic(true)) // plain data
	return data
}

func (g *Gateway) uuid() string {
	r := g.random
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Int64N(1<<48))
}

// wait lets about that much time pass.
func (g *Gateway) wait(about event.Time) {
	g.now += about/2 + event.Time(g.random.Int64N(int64(about))) + 1
}

func (g *Gateway) send(hook string, payload, ctx object) {
	queue := func(hook string, payload, ctx object) {
		g.envelopes = append(g.envelopes, encode(object{"seq": len(g.envelopes) + 1, "time": int64(g.now), "hook": hook, "event": payload, "ctx": ctx}))
	}
	switch lost := &g.dropped; g.Plugin {
	case Absent:
	case Dropping:
		lost.count, lost.since, lost.until = lost.count+1, cmp.Or(lost.since, g.now), g.now
	case Sending:
		if lost.count > 0 {
			queue("@dropped", object{"count": lost.count, "reason": "queue_full", "since": lost.since, "until": lost.until}, nil)
			lost.count, lost.since = 0, 0
		}
		queue(hook, payload, ctx)
	}
}

func (g *Gateway) session(key string) *session {
	if g.sessions[key] == nil {
		s := &session{id: g.uuid(), key: key, agent: strings.Split(key, ":")[1], context: 9000}
		g.sessions[key] = s
		g.insert(table{s.agent, "session_windows"}, s.id, key, int64(g.now))
		g.store(s, object{"type": "session", "version": 4, "id": s.id, "cwd": g.Workspace})
	}
	return g.sessions[key]
}

func (g *Gateway) store(s *session, entry object) {
	entry["timestamp"] = g.now
	g.insert(table{s.agent, "transcript_events"}, s.id, s.entries, string(encode(entry)))
	s.entries++
}

// message stores a message and, unless it is a tool's result, announces it.
func (g *Gateway) message(s *session, m object) {
	id := g.uuid()
	if m["timestamp"] = int64(g.now); m["role"] != "toolResult" {
		g.send("@transcript_update", object{"sessionId": s.id, "sessionKey": s.key, "agentId": s.agent, "messageId": id, "messageSeq": s.entries, "message": m}, nil)
	}
	g.store(s, object{"type": "message", "id": id, "message": m})
}
