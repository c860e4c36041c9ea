package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-json/jsontext"

	"github.com/clawtrail/clawtrail/internal/event"
)

func TestPruneByAge(t *testing.T) {
	t.Parallel()
	// History that is imported late lies behind what is newer.
	b := newBook(t).commit(samples(1500, 1600, event.Plugin)...)
	for n := 0; n < 1500; n += 100 {
		b.commit(samples(n, n+100, event.Poll)...).commit(exited(n, 1), sample(n+1, event.Plugin))
	}
	before, pruning := b.checkpoint(), Pruning{Before: timeOf(1200), DryRun: true}
	same(t, "a dry run", b.prune(pruning).Events, 1200)
	same(t, "the checkpoint after it", b.checkpoint(), before)

	pruning.DryRun = false
	done := b.prune(pruning)
	v, err := b.verify(before)
	must(t, err)
	same(t, "events pruned, and records removed", []int64{done.Events, v.Removed}, []int64{1200, 1212})
	if file, _ := os.Stat(b.path(FileName)); file.Size() != done.SizeAfter || done.SizeAfter > done.SizeBefore*2/3 {
		t.Errorf("%+v, and the file has %d bytes", done, file.Size())
	}
	check := func() {
		t.Helper()
		events := b.events(sampled)
		same(t, "what is left", []event.Time{event.Time(len(events)), events[0].Time}, []event.Time{400, timeOf(1200)})
		same(t, "input tokens", b.totals(Query{}).Input, 80*100)
		b.mustNotHold("text0.", "text1100.", "text1197.", "/file1198.", "run239.", "session23.", "key0.")
		b.verified()
	}
	check()
	if !b.holds("text1200.") || !b.holds("session24.") {
		t.Error("what was not pruned is gone")
	}
	b.reindex()
	b.close()
	b.commit(samples(0, 1600, event.Poll)...)
	check()

	// A clock that was wrong must not stop live events.
	same(t, "a live event", b.commit(sample(5, event.Plugin)).event(5).Time, timeOf(5))
}

func TestPruneBySizeBoundsTheFile(t *testing.T) {
	t.Parallel()
	const limit, round = 900_000, 3000 // the least that a setting gives; the digests of all rounds would take twice the limit
	b := newBook(t)
	pinned := sample(0, event.Plugin)
	pinned.Time = event.Now() + event.Day
	early := b.commit(pinned).commit(samples(1, 1000, event.Plugin)...).checkpoint()
	n := 1000
	for ; n < 10*round; n += round {
		b.commit(samples(n, n+round, event.Plugin)...).commit(samples(n, n+10, event.Poll)...)
		done := b.prune(Pruning{MaxSize: limit})
		if file, _ := os.Stat(b.path(FileName)); file.Size() > limit || file.Size() < limit/2 {
			t.Fatalf("after %d events: %+v, and the file has %d bytes", n, done, file.Size())
		}
		b.close()
	}
	left := b.events(sampled)
	for i, e := range left[:len(left)-1] {
		same(t, "one of the newest", e.Time, timeOf(n-len(left)+1+i))
	}
	if b.event(0); len(left) < 400 {
		t.Errorf("only %d events are left", len(left))
	}
	b.reindex()
	b.verified()
	if _, err := b.verify(early); err == nil || !strings.Contains(err.Error(), "give a later one") {
		t.Errorf("a checkpoint among folded records: %v", err)
	}
}

func TestErasePerson(t *testing.T) {
	t.Parallel()
	theirs := sample(5, 0).Sender
	special := func() []*event.Event {
		e := samples(300, 309, event.Poll)
		for _, e := range e {
			e.Sender, e.Turn.ID, e.Command.Command = event.Sender{}, "", "private"
		}
		e[0].Sender = event.Sender{Basis: event.BasisAmbiguous, Candidates: []string{"chat:id0", "chat:id1"}}
		e[1].Sender, e[1].Subagent = theirs, &event.Subagent{Key: "child-key", Run: "child-run"}
		e[2].Session.ID, e[2].GenAI.Conversation.ID, e[2].Subagent = "child", "child-key", &event.Subagent{Key: "grandchild-key"}
		e[3].Session.ID, e[3].GenAI.Conversation.ID = "grandchild", "grandchild-key"
		e[4].Turn.ID = "run1."
		e[5].Session.ID, e[5].GenAI.Conversation.ID, e[5].Chat.Type = "dm", "agent:a:direct:alias", "direct"
		// These stay.
		e[6].Sender, e[6].Command.Command, e[6].Approval = sample(0, 0).Sender, "approved", &event.Approval{Decision: "allow-once", By: theirs}
		e[7].Sender, e[7].Command.Command = event.Sender{ID: "id1", Channel: "other", Basis: event.BasisRun}, "namesake"
		e[8].Info.Action, e[8].Content.Bytes = event.SessionCompacted, 7
		return e
	}
	guessed, corrected := sample(310, event.Poll), sample(310, event.Plugin)
	guessed.Sender = theirs
	b := newBook(t).commit(samples(0, 300, event.Plugin)...).commit(special()...).commit(exited(5, 1), guessed).commit(exited(5, 2), corrected)
	before, totals, others := b.checkpoint(), b.totals(sampled), b.events(Query{Senders: []string{"chat:id2"}, Until: timeOf(300)})
	what := Erasure{Senders: []string{"chat:id1"}, Aliases: []string{"Alias"}, DryRun: true}
	same(t, "a dry run", b.erase(what), Erased{Events: 106, Edited: 3})
	same(t, "the checkpoint after it", b.checkpoint(), before)

	what.DryRun = false
	same(t, "the erasure", b.erase(what), Erased{Events: 106, Edited: 3})
	check := func() {
		t.Helper()
		_, err := b.verify(before)
		must(t, err)
		b.mustNotHold("chat:id1", "Name1", "text5.", "text7.", "/file8.", "run1.", "private", "child", "alias")
		after := b.totals(sampled)
		after.Stored = totals.Stored // the stores are read between two checks
		same(t, "totals", after, totals)
		same(t, "another person's events", b.events(Query{Senders: []string{"chat:id2"}, Until: timeOf(300)})[7].Command, others[7].Command)
		same(t, "what stays", []string{b.event(306).Command.Command, b.event(306).Approval.Decision, b.event(307).Command.Command, b.event(310).Sender.ID},
			[]string{"approved", "allow-once", "namesake", "id2"})
	}
	check()

	// The stores name nobody, give some events other ids, and hold one that was never seen.
	b.reindex()
	b.close()
	stored, twin := samples(0, 300, event.Poll), sample(6, event.Poll)
	for _, e := range append(stored, twin) {
		e.Sender, e.Turn.ID = event.Sender{}, ""
	}
	twin.Info.ID = idOf(-1)
	b.commit(stored...).commit(special()...).commit(twin, sample(320, event.Poll), exited(5, 3))
	check()

	later := sample(5, event.Plugin)
	later.Time, later.Info.ID = event.Now()+event.Second, idOf(1000)
	same(t, "their later event", b.commit(later).commit(exited(1000, 1)).event(1000).Sender, theirs)
}

func TestAnEventThatTurnsOutToBeTheirsIsErased(t *testing.T) {
	nameless := sample(5, event.Poll)
	nameless.Sender = event.Sender{}
	b := newBook(t).commit(nameless)
	b.erase(Erasure{Senders: []string{"id1"}})
	b.commit(&event.Event{Info: event.Info{ID: idOf(5)}, Sender: sample(5, 0).Sender, Evidence: event.Evidence{Sources: event.Poll}})
	must(t, b.keep(func(ctx context.Context, k Keeper) error { return k.Finish(ctx) }))
	same(t, "retention", b.event(5).Content.Retention, event.Erased)
	b.mustNotHold("text5.", "Name1")
	b.verified()
}

func TestEraseSecret(t *testing.T) {
	t.Parallel()
	const secret = `pa"ss\wörd<1>`
	quoted := strconv.Quote(secret)
	leaks := func(source event.Source) []*event.Event {
		e := samples(0, 6, source)
		e[0].Command.Command = "login " + secret + " " + secret
		e[1].GenAI.Tool.Call.Arguments = jsontext.Value(`{` + quoted + `:[1,` + strconv.Quote(`{"a":`+quoted+`}`) + `]}`)
		e[2].Command.Output = secret
		e[3].File.Path, e[3].Tool.Name = "/"+secret, secret
		return e
	}
	b := newBook(t).commit(leaks(event.Poll)...).commit(sample(2, event.Plugin)) // which leaves it in an earlier version alone
	must(t, b.w.Commit(&Batch{State: map[string][]byte{"life": []byte(`{"Directory":` + quoted + `}`)}}))
	same(t, "the erasure", b.erase(Erasure{Secret: []byte(secret)}), Erased{Edited: 4})
	check := func() {
		t.Helper()
		b.mustNotHold("wörd")
		same(t, "what stays", []string{b.event(0).Command.Command, string(b.event(1).GenAI.Tool.Call.Arguments), b.event(3).File.Path, b.event(0).Sender.Name},
			[]string{"login [REDACTED] [REDACTED]", `{"[REDACTED]":[1,"{\"a\":\"[REDACTED]\"}"]}`, "/[REDACTED]", "Name0"})
		b.verified()
	}
	check()
	b.reindex()
	b.close()
	later := sample(10, event.Plugin)
	later.Command.Output = secret
	b.commit(leaks(event.Plugin)...).commit(later, exited(0, 1))
	check()
	same(t, "a later amendment", *b.event(0).Command.ExitCode, 1)
}

func TestAnErasedRecordCannotBePutBack(t *testing.T) {
	b := newBook(t).commit(samples(0, 100, event.Plugin)...)
	kept, err := b.w.at(60)
	must(t, err)
	saved := kept.appendTo(nil)
	b.erase(Erasure{Sessions: []string{"key1."}})
	b.rewrite(61, func(records []record, i int) []record {
		old, _ := splitRecords(saved)
		records[i] = old[0]
		return records
	})
	_, err = b.verify(nil)
	wantDamage(t, err, 61, "put back")
}

func TestAnInterruptedErasureIsFinished(t *testing.T) {
	t.Parallel()
	original := newBook(t).commit(samples(0, 900, event.Plugin)...)
	original.close()
	errCrash := errors.New("crash")
	for turns, err := 2, errCrash; err != nil; turns += 2 {
		b, left := original.copyFor(t), turns
		err = b.keep(func(ctx context.Context, k Keeper) error {
			turn := k.Turn
			k.Turn = func(task func(*Writer) error) error {
				if left--; left < 0 {
					return errCrash
				}
				return turn(task)
			}
			_, err := k.Erase(ctx, Erasure{Senders: []string{"chat:id1"}})
			return err
		})
		if b.close(); err != nil && !errors.Is(err, errCrash) {
			t.Fatal(err)
		}
		b.verified()
		must(t, b.keep(func(ctx context.Context, k Keeper) error { return k.Finish(ctx) }))
		b.mustNotHold("Name1", "text5.", "text890.")
	}
}

// SQLite leaves copies of rows in the middle of pages that it rebalances.
func TestNoCopyOfARemovedRowIsLeftInAPage(t *testing.T) {
	t.Parallel()
	b, rng := newBook(t).commit(sample(0, event.Poll)), rand.New(rand.NewPCG(1, 2))
	for range 60 {
		state := map[string][]byte{}
		for range 40 {
			n := rng.IntN(400)
			state[fmt.Sprint(n)] = []byte(strings.Repeat([]string{"removed", "staying"}[n%2], 1+rng.IntN(120)))
		}
		must(t, b.w.Commit(&Batch{State: state}))
	}
	b.w.FilterState = func(_ string, value []byte, _ func(*event.Event) bool, _ func(string) bool) []byte {
		if value[0] == 'r' {
			return nil
		}
		return value
	}
	b.prune(Pruning{Before: timeOf(1)})
	b.mustNotHold("removed")
	if b.verified(); !b.holds("staying") {
		t.Error("the other rows are gone too")
	}
}

func TestAnErasedPersonIsNoCandidateForAnApproval(t *testing.T) {
	e := sample(0, event.Plugin)
	e.Approval = &event.Approval{Decision: "deny", By: event.Sender{Basis: event.BasisAmbiguous, Candidates: []string{"chat:id1", "chat:id2"}}}
	b := newBook(t).commit(e)
	same(t, "the erasure", b.erase(Erasure{Senders: []string{"chat:id1"}}), Erased{Edited: 1})
	b.mustNotHold("chat:id1")
	same(t, "the decision", b.event(0).Approval.Decision, "deny")
}

// A masked number, id or name would leave the state unreadable, and stop whatever saved it for good.
func TestASecretIsMaskedOnlyInTheFreeTextOfTheState(t *testing.T) {
	b := newBook(t).commit(sample(0, event.Plugin))
	for _, secret := range []string{"123456", "Offset", "2027-01"} {
		b.erase(Erasure{Secret: []byte(secret)})
	}
	const rest = `"Offset":91234567,"ID":"01a0123456ffffffffffffffffffffff","At":"2027-01-02T08:30:00.000Z"}`
	must(t, b.w.Commit(&Batch{State: map[string][]byte{"cursor": []byte(`{"Directory":"/pin/123456",` + rest)}}))
	r := b.reader()
	defer r.Close()
	saved, err := r.State("cursor")
	must(t, err)
	same(t, "the state", string(saved), `{"Directory":"/pin/[REDACTED]",`+rest)
}

// Context, claims and approvals may name a run and no session.
func TestErasingASessionTakesWhatNamesOnlyItsRuns(t *testing.T) {
	for _, what := range []Erasure{{Sessions: []string{"session0."}}, {Sessions: []string{"key"}}, {Senders: []string{"chat:id0"}}} {
		e := samples(0, 3, event.Plugin)
		e[0].GenAI.Conversation.ID = "key"
		if what.Senders != nil {
			e[0].GenAI.Conversation.ID, e[0].Chat.Type = "agent:a:direct:id0", "direct"
		}
		e[1].Sender, e[1].Session.ID, e[1].GenAI.Conversation.ID = event.Sender{}, "", ""
		e[2].Sender, e[2].Session.ID = event.Sender{}, "another" // whose client chose the same id for a run
		b := newBook(t).commit(e...)
		same(t, "the erasure", b.erase(what), Erased{Events: 2})
		b.mustNotHold("text0.", "text1.")
	}
}
