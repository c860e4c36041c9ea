package recorder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"sync"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

const (
	// catchUpTime is how long a question waits for the envelopes that tell of its turn.
	catchUpTime = 500 * time.Millisecond
	// maxRemembered bounds the turns, and the dispatched calls. Past it all are forgotten, and learnt again.
	maxRemembered = 4096
)

// turns holds what the correlator last said of each live run, for questions to read without waiting for it.
type turns struct {
	mu       sync.Mutex
	byRun    map[string]*turnFacts
	news     chan struct{} // closed at the next change; nil while nobody waits
	awaiting map[[sha256.Size]byte]bool
}

type turnFacts struct {
	sender  event.Sender
	chat    event.Chat
	turn    event.Turn
	session event.Session
	key     string
}

// note takes the correlator's output.
func (t *turns) note(events []*event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range events {
		switch action := e.Info.Action; {
		case e.Evidence.Sources != event.Plugin:
		case action == event.PromptSubmitted && e.Turn.ID == "":
			// It may be another person's, which the turn's next signal will show.
			maps.DeleteFunc(t.byRun, func(_ string, known *turnFacts) bool { return known.session.ID == e.Session.ID })
		case action == event.TurnCompleted:
			delete(t.byRun, e.Turn.ID)
		case action == event.TurnStarted, action == event.ToolInvoked, e.IsPatch() && e.Tool.Name != "":
			if t.byRun == nil || len(t.byRun) >= maxRemembered {
				t.byRun = map[string]*turnFacts{}
			}
			t.byRun[e.Turn.ID] = &turnFacts{e.Sender, e.Chat, e.Turn, e.Session, e.GenAI.Conversation.ID}
		}
	}
	if t.news != nil {
		close(t.news)
		t.news = nil
	}
}

// complete gives call the sender, chat and turn that its record will have. It reports false if they were not heard of in time.
func (t *turns) complete(ctx context.Context, call *event.Event) bool {
	if call.Turn.ID == "" {
		return true // the hook is all that there is to go by
	}
	known, news := t.find(call.Turn.ID)
	for end := time.Now().Add(catchUpTime); known == nil; known, news = t.find(call.Turn.ID) {
		select {
		case <-news:
		case <-time.After(time.Until(end)):
			return false
		case <-ctx.Done():
			return false
		}
	}
	if asker := call.Sender; asker.Is(&known.sender) {
		call.Sender = known.sender
		call.Sender.Owner = cmp.Or(asker.Owner, known.sender.Owner)
	} else if asker.ID == "" || known.sender.Basis == event.BasisAmbiguous {
		call.Sender = known.sender
	}
	call.Chat, call.Turn, call.Session, call.GenAI.Conversation.ID = known.chat, known.turn, known.session, known.key
	return true
}

func (t *turns) find(run string) (known *turnFacts, news <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known = t.byRun[run]; known == nil && t.news == nil {
		t.news = make(chan struct{})
	}
	return known, t.news
}

// dispatched notes that q went ahead, if it is a dispatcher's call.
func (t *turns) dispatched(q openclaw.Question) {
	if q.Dispatch == "" || q.Nested {
		return
	}
	key := dispatchKey(q)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.awaiting == nil || len(t.awaiting) >= maxRemembered {
		t.awaiting = map[[sha256.Size]byte]bool{}
	}
	t.awaiting[key] = true
}

// repeats reports, once, that q is the very call for which its dispatcher was judged.
func (t *turns) repeats(q openclaw.Question) bool {
	if !q.Nested {
		return false
	}
	key := dispatchKey(q)
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.awaiting, key)
	return t.awaiting[key]
}

func dispatchKey(q openclaw.Question) [sha256.Size]byte {
	call := q.Call
	return sha256.Sum256(append([]byte(call.Turn.ID+"\x00"+q.Dispatch+"\x00"+call.Tool.Name+"\x00"), call.GenAI.Tool.Call.Arguments...))
}
