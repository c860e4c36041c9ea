package ledger_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// busyTurn returns the synthetic events of one turn of a busy gateway: about 20, one turn every 10 minutes.
func busyTurn(rng *rand.Rand, n int, prose string) (events []*event.Event) {
	uuid := func(kind, n int) string {
		id := event.NewID(0, fmt.Sprint(kind, n)).String()[12:]
		return id[:8] + "-" + id[8:12] + "-4" + id[12:15] + "-8" + id[15:18] + "-000000000000"
	}
	text := func(size int) string { at := rng.IntN(len(prose) - size); return prose[at : at+size] }
	chat := rng.IntN(8)
	base := event.Event{
		Time:    queryEpoch - 365*event.Day + event.Time(n)*10*event.Minute,
		Sender:  event.Sender{ID: fmt.Sprint(1000 + chat*3 + rng.IntN(3)), Channel: "telegram", Basis: event.BasisRun},
		Chat:    event.Chat{Channel: "telegram", ID: fmt.Sprint(-100 - chat), Type: "group"},
		Session: event.Session{ID: uuid(chat+1, n/144), Generation: 1, Directory: "/home/op/workspace"},
		Turn:    event.Turn{ID: uuid(0, n), Trigger: event.TriggerUser}, Evidence: event.Evidence{Sources: event.Plugin},
	}
	base.Sender.Name, base.GenAI.Agent.ID, base.GenAI.Conversation.ID = "Person "+base.Sender.ID, "main", "agent:main:telegram:group:"+base.Chat.ID
	add := func(action event.Action) *event.Event {
		e := base
		base.Time += event.Second
		e.Info = event.Info{Action: action, ID: event.NewID(e.Time, e.Turn.ID)}
		events = append(events, &e)
		return &e
	}
	add(event.PromptSubmitted).Prompt.Text = text(200)
	add(event.TurnStarted)
	for range 1 + rng.IntN(9) {
		usage := add(event.TokenUsage)
		usage.Model, usage.GenAI.Provider.Name, usage.Turn.Backend = "alpha", "rig", "openclaw"
		usage.GenAI.Usage = &event.Usage{Input: rng.Int64N(9000), Output: rng.Int64N(900), EstimatedCost: rng.Float64() / 10}
		request, result := add(event.ToolInvoked), add(oneOf(rng, event.CommandExecuted, event.CommandExecuted, event.FileModified))
		result.GenAI.Tool.Call.Request = request.Info.ID
		if result.Info.Action == event.CommandExecuted {
			request.Tool.Name, request.Command.Command = "exec", text(60)
			result.Tool, result.Command = request.Tool, event.Command{Command: request.Command.Command, ExitCode: new(0), Output: text(100 << rng.IntN(8))}
		} else {
			request.Tool.Name, request.File.Path = "edit", fmt.Sprintf("src/part%d/file%d.go", rng.IntN(50), rng.IntN(100))
			result.Tool, result.File = request.Tool, event.File{Path: request.File.Path, Operation: "modify", Diff: text(800)}
		}
	}
	add(event.AgentMessage).GenAI.Output = event.Said("text", text(400))
	add(event.TurnCompleted).Info.Outcome = event.Succeeded
	return events
}

// millionEvents opens the ledger in $CLAWTRAIL_BENCH_HOME, or a temporary one, and fills it if it is new.
func millionEvents(b *testing.B) *ledger.Reader {
	dir := cmp.Or(os.Getenv("CLAWTRAIL_BENCH_HOME"), b.TempDir())
	if r, err := ledger.Open(dir); err == nil {
		return r
	}
	w, err := ledger.OpenWriter(dir)
	if err != nil {
		b.Fatal(err)
	}
	defer w.Close()
	rng := rand.New(rand.NewPCG(1, 2))
	var prose strings.Builder
	for zipf := rand.NewZipf(rng, 1.3, 2, 5000); prose.Len() < 8<<20; {
		n := zipf.Uint64()
		for word := rand.New(rand.NewPCG(n, 0)); n > 0; n /= 3 {
			prose.WriteByte("eeeeettttaaaooooiiinnnssshhrrddlcumwfgypbvkxzTS"[word.IntN(47)])
		}
		prose.WriteString(oneOf(rng, " ", " ", " ", " ", " ", ", ", "\n"))
	}
	var events []*event.Event
	for turn, count := 0, 0; count < 1_000_000; turn++ {
		if events = append(events, busyTurn(rng, turn, prose.String())...); len(events) >= 10_000 {
			commitEvents(b, w, events)
			count, events = count+len(events), nil
		}
	}
	r, err := ledger.Open(dir)
	if err != nil {
		b.Fatal(err)
	}
	return r
}

func BenchmarkQuery(b *testing.B) {
	r := millionEvents(b)
	defer r.Close()
	for _, test := range []struct {
		name string
		q    ledger.Query
	}{
		{"all", ledger.Query{}},
		{"week", ledger.Query{Since: queryEpoch - 7*event.Day + 1}},
		{"sender", ledger.Query{Senders: []string{"telegram:1004"}}},
		{"session-key", ledger.Query{Sessions: []string{"agent:main:telegram:group:-103"}}},
		{"common-action", ledger.Query{Actions: []string{"command.executed"}}},
		{"absent-action", ledger.Query{Actions: []string{"approval"}}},
		{"absent-severity", ledger.Query{Severity: event.SeverityHigh}},
		{"absent-source", ledger.Query{Sources: event.Poll}},
		{"tool", ledger.Query{Tools: []string{"edit"}}},
		{"file", ledger.Query{Paths: []string{"part7/file7.go"}}},
		{"folder", ledger.Query{Paths: []string{"src"}}},
		{"search-miss", ledger.Query{Search: "the missing text"}},
	} {
		b.Run("page/"+test.name, func(b *testing.B) {
			q := test.q
			for q.Newest, q.Limit = true, 100; b.Loop(); {
				if _, err := r.Collect(q); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run("totals/"+test.name, func(b *testing.B) {
			for b.Loop() {
				if err := r.Totals(test.q, func(*ledger.Slice) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
