//go:build e2e && linux

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// A talker stands in for the plugin. Its nth envelope is a synthetic reply that starts with n.
type talker struct {
	h     *host
	start event.Time
	acked atomic.Int64
	// refusal is the last error that the recorder answered with.
	refusal atomic.Pointer[string]
}

func newTalker(h *host) *talker { return &talker{h: h, start: event.Now() - event.Hour} }

func (p *talker) envelope(n int64) []byte {
	rng, text := rand.New(rand.NewPCG(uint64(n), 0)), fmt.Sprint(n)
	for range 60 {
		text += " " + strconv.FormatUint(rng.Uint64N(1<<40), 36)
	}
	return fmt.Appendf(nil, `{"seq":%[1]d,"time":%[2]d,"hook":"@transcript_update","event":{"sessionId":"talk","sessionKey":"agent:main:talk","agentId":"main",`+
		`"runId":"run%[4]d","messageId":"m%[1]d","message":{"role":"assistant","content":[{"type":"text","text":%[3]q}],"provider":"rig","model":"talk",`+
		`"usage":{"input":1,"output":0},"stopReason":"stop","timestamp":%[2]d}}}`+"\n", n, int64(p.start)+n, text, n/10)
}

// talk sends envelopes, and reconnects as the plugin does, until stop is called.
func (p *talker) talk() (stop func()) { return p.talkAt(2 * time.Millisecond) }

// talkAt is talk with that pause behind every eighth envelope.
func (p *talker) talkAt(pause time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			p.connect(ctx, pause)
		}
	})
	return func() { cancel(); running.Wait() }
}

func (p *talker) connect(ctx context.Context, pause time.Duration) {
	conn, err := home.Dial(ctx, home.Dir(p.h.home()).Ingest())
	if err != nil {
		return
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	fmt.Fprintln(conn, `{"hello":1,"boot":"talker","gateway":true,"openclaw":"2026.9.6"}`)
	for answers, first := bufio.NewScanner(conn), true; answers.Scan(); first = false {
		var answer struct {
			Ack   int64  `json:"ack"`
			Error string `json:"error"`
		}
		if json.Unmarshal(answers.Bytes(), &answer) != nil {
			return
		} else if answer.Error != "" {
			p.refusal.Store(&answer.Error)
			return
		}
		// What was acknowledged is never sent again, even if the recorder has lost it.
		p.acked.Store(max(answer.Ack, p.acked.Load()))
		if next := p.acked.Load() + 1; first {
			sending.Go(func() {
				for n := next; ; n++ {
					if _, err := conn.Write(p.envelope(n)); err != nil {
						return
					} else if n%8 == 0 {
						time.Sleep(pause)
					}
				}
			})
		}
	}
}

// awaitMore returns once a hundred more envelopes are acknowledged.
func (p *talker) awaitMore() {
	goal := p.acked.Load() + 100
	eventually(p.h.t, "acknowledgements", func() bool { return p.acked.Load() >= goal })
}

// check requires the ledger in dir to hold each envelope from first up to the last acknowledged, once.
func (p *talker) check(dir string, first int64) (last int64) {
	t := p.h.t
	t.Helper()
	acked, last := p.acked.Load(), first-1
	for _, e := range collect(p.h, dir, ledger.Query{Sessions: []string{"talk"}, Actions: []string{"agent.message"}}) {
		var n int64
		if _, err := fmt.Sscan(e.GenAI.Output.Text(), &n); err != nil || n != last+1 {
			t.Fatalf("behind envelope %d the ledger has %d (%v)", last, n, err)
		}
		last = n
	}
	if last < acked {
		t.Fatalf("%d envelopes were acknowledged, and the ledger has %d", acked, last)
	}
	return last
}

func collect(h *host, dir string, q ledger.Query) []*event.Event {
	reader, err := ledger.Open(dir)
	must(h.t, err)
	defer reader.Close()
	events, err := reader.Collect(q)
	must(h.t, err)
	return events
}
