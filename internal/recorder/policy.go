package recorder

import (
	"bufio"
	"cmp"
	"context"
	"net"
	"sync"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/policy"
)

// answerTime runs from the asking. The plugin waits a little longer, and under 2 s.
const answerTime = 1900 * time.Millisecond

// policyHeap is the size from which the heap is collected as often as need be.
const policyHeap = 192 << 20

// A judge answers the plugin's questions. It takes no lock of the ledger's and records nothing:
// the plugin, which alone knows what became of an answer, reports that among its envelopes.
type judge struct {
	*policy.Policy
	budget budget
	turns  turns
}

// A policyAnswer is the reply to the question of that number.
type policyAnswer struct {
	Seq     int64         `json:"seq"`
	Block   string        `json:"block,omitzero"` // what the model is told
	Verdict event.Verdict `json:"verdict,omitzero"`
}

// startPolicy gives r a judge, if the policy is on.
func (r *Recorder) startPolicy() error {
	if !r.settings.Policy.On() {
		return nil
	}
	p, err := policy.New(&r.settings.Policy, &r.settings.Rules, string(r.Home))
	if err != nil {
		return err
	}
	for _, problem := range p.Problems {
		r.Log.Error("the policy is incomplete", "error", problem)
	}
	// A decision that meets a collection is the slow one in a hundred, so a small heap is collected less often.
	CollectWithin(policyHeap)
	r.judge = &judge{Policy: p, budget: newBudget()}
	return nil
}

// requireVerdicts has the calls that the plugin did not ask about recorded as such.
func (r *Recorder) requireVerdicts(envelopes []received) {
	if r.judge != nil {
		for _, in := range envelopes {
			in.RequireVerdict()
		}
	}
}

// answerQuestions serves a policy connection. Questions count from 1, and are answered in any order.
func (r *Recorder) answerQuestions(ctx context.Context, conn net.Conn, lines *bufio.Reader, version string) error {
	reader := lineReader{newBudget(), conn, lines, func([]byte) {}}
	if r.judge != nil {
		reader.budget = r.judge.budget
	}
	var open sync.WaitGroup
	defer open.Wait()
	var writing sync.Mutex
	answer := func(seq int64, in received) {
		a := policyAnswer{Seq: seq, Verdict: r.decide(ctx, in, version)}
		if v := &a.Verdict; v.Blocks() {
			// OpenClaw makes this the call's result, which must not read like one of its own.
			a.Block = "Blocked by policy (" + v.Rule + "): " + cmp.Or(v.Reason, v.Said, "no reason was given")
		}
		line, err := json.Marshal(a, event.Lenient)
		writing.Lock()
		defer writing.Unlock()
		if err == nil {
			_ = conn.SetWriteDeadline(time.Now().Add(answerTime))
			_, err = conn.Write(append(line, '\n'))
		}
		if err != nil {
			conn.Close()
		}
	}
	for asked := int64(0); ; {
		questions, release, err := reader.next()
		if err != nil {
			return err
		}
		first := asked + 1
		asked += int64(len(questions))
		open.Go(func() {
			defer release()
			if len(questions) == 1 {
				answer(first, questions[0])
				return
			}
			var together sync.WaitGroup
			for i, in := range questions {
				together.Go(func() { answer(first+int64(i), in) })
			}
			together.Wait()
		})
	}
}

func (r *Recorder) decide(ctx context.Context, in received, version string) (verdict event.Verdict) {
	if r.judge == nil {
		return verdict // it was switched off, and the plugin has yet to hear
	} else if in.err != nil {
		return event.Verdict{Failure: "unreadable"}
	}
	ctx, cancel := context.WithDeadline(ctx, min(in.At(), event.Now()).Std().Add(answerTime))
	defer cancel()
	if guarded(func() {
		q := in.Question()
		r.stamp(q.Call, version)
		verdict = r.judge.decide(ctx, q)
	}) != nil {
		return event.Verdict{Failure: "internal_error"}
	}
	return verdict
}

func (j *judge) decide(ctx context.Context, q openclaw.Question) event.Verdict {
	if j.turns.repeats(q) {
		return event.Verdict{}
	}
	known := j.turns.complete(ctx, q.Call)
	verdict := j.Decide(ctx, q.Call)
	if !known && verdict == (event.Verdict{}) {
		verdict.Failure = "turn_unknown" // a rule about its sender may have missed it
	}
	if !verdict.Blocks() {
		j.turns.dispatched(q)
	}
	return verdict
}
