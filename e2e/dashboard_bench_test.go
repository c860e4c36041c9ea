//go:build e2e

package e2e

import (
	"testing"

	"github.com/clawtrail/clawtrail/bench/history"
)

// BenchmarkLongSession has a browser load a session of about 10,000 events, and scroll through it.
func BenchmarkLongSession(b *testing.B) {
	h := newHost(b)
	_, err := history.Generate(h.path("history"), history.Options{Format: history.JSONL, Seed: 4093, Bytes: 15e6, Sessions: 1})
	must(b, err)
	h.run("sync", "--from", h.path("history"))
	key := h.events("--action", "prompt", "--trigger", "user")[0].GenAI.Conversation.ID
	h.serve()
	for b.Loop() {
		b.Log(browse(b, map[string]string{"LINK": h.run("open"), "VIEW": "/session?id=" + key}, "scroll.mjs"))
	}
}
