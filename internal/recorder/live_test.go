package recorder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

var fromPlugin = ledger.Query{Sources: event.Plugin}

func (s *site) settle() {
	r, err := Open(s.Options)
	must(s.t, err)
	must(s.t, errors.Join(r.Settle(event.Now()), r.Close()))
}

func TestThePluginAloneRecordsTheScenario(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		s := newSite(t, "")
		s.record(c.hello, c.envelopes)
		s.settle()
		c.truth.Check(t, s.events(fromPlugin), truth.Want{Senders: true, Live: true, Approvers: true, Remainder: true})
		if health := s.events(ledger.Query{Actions: []string{"health"}}); len(health) > 0 {
			t.Errorf("a healthy run reports %+v", health[0].Health)
		}
		for _, e := range s.events(ledger.Query{Actions: []string{"token.usage"}, Models: []string{"beta"}}) {
			if g := e.GenAI; g.Request.Model != "alpha" || g.Response.Model != "beta" || g.Context.Limit != 200_000 {
				t.Errorf("after failover, want alpha requested and beta answering within 200000 tokens, got %+v", g)
			}
		}
	})
}

var conversationHook = regexp.MustCompile(`^\{"seq":\d+,"time":\d+,"hook":"(llm_input|llm_output|agent_end)"`)

func TestWithoutConversationAccessNoSenderIsWrong(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		granted := slices.DeleteFunc(slices.Clone(c.envelopes), conversationHook.Match)
		if len(granted) == len(c.envelopes) {
			t.Fatal("the capture has no conversation hooks")
		}
		s := newSite(t, "")
		s.record(bytes.Replace(c.hello, []byte(`Access":true`), []byte(`Access":false`), 1), renumber(granted))
		c.truth.Check(t, s.events(fromPlugin), truth.Want{Live: true})
	})
}

// The recorder restarts at random points, and the plugin sends again from anywhere before the acknowledgement.
func TestRestartsAndResendsChangeNothing(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		random := rand.New(rand.NewPCG(1, 2))
		s := newSite(t, "")
		for sent := 0; sent < len(c.envelopes); {
			stop := s.serve()
			l, greeting := s.connect(c.hello)
			if greeting.Ack != sent {
				t.Fatalf("told to resume after %d, want %d", greeting.Ack, sent)
			}
			from := max(0, sent-random.IntN(20))
			sent = min(len(c.envelopes), sent+1+random.IntN(25))
			l.send(c.envelopes[from:sent]...)
			l.finish(sent)
			stop(nil)
		}
		s.settle()
		c.truth.Check(t, s.events(fromPlugin), truth.Want{Senders: true, Live: true, Approvers: true, Remainder: true})
	})
}

const testHello = `{"hello":1,"boot":"b1","gateway":true}` + "\n"

func envelope(seq int, hook, payload string) []byte {
	return fmt.Appendf(nil, `{"seq":%d,"time":%d,"hook":%q,"event":%s}`+"\n", seq, 1_800_000_000_000+seq, hook, payload)
}

func (s *site) gaps() (summary []string) {
	for _, e := range s.events(ledger.Query{Actions: []string{"health.gap"}}) {
		count := "?"
		if e.Health.Count != nil {
			count = fmt.Sprint(*e.Health.Count)
		}
		summary = append(summary, e.Health.Reason+" "+count)
	}
	slices.Sort(summary)
	return summary
}

func TestEveryLossIsAGap(t *testing.T) {
	s := newSite(t, "")
	stop := s.serve()
	l, _ := s.connect([]byte(testHello))
	l.send(
		envelope(1, "@dropped", `{"count":7,"reason":"queue_full"}`),
		[]byte("not json\n\r\n{\"seq\":3}\n"),
		envelope(4, "session_start", `{"sessionId":"s1"}`),
		envelope(5, "session_start", `{"sessionId":"`+strings.Repeat("x", maxEnvelope)+`"}`),
		envelope(6, "hook_of_the_future", `{}`),
		envelope(10, "session_start", `{"sessionId":"s2"}`),
	)
	l.finish(10)
	stop(ErrParentGone)
	want := []string{"no_goodbye ?", "not_understood 1", "queue_full 7", "sequence_jump 3", "unreadable 1", "unreadable 2"}
	if got := s.gaps(); !slices.Equal(got, want) {
		t.Errorf("gaps are %q, want %q", got, want)
	}
	if n := len(s.events(ledger.Query{Actions: []string{"session.started"}})); n != 2 {
		t.Errorf("%d of the 2 readable sessions are on record", n)
	}
}

func TestOnlyABootWithoutGoodbyeIsAGap(t *testing.T) {
	s := newSite(t, "")
	boot := func(name, last string) {
		s.record([]byte(strings.Replace(testHello, "b1", name, 1)), [][]byte{envelope(1, last, `{"sessionId":"s1"}`)})
	}
	boot("polite", "@goodbye")
	boot("killed", "session_start")
	if gaps := s.gaps(); len(gaps) > 0 {
		t.Fatalf("a boot that may still come back is a gap: %q", gaps)
	}
	boot("next", "@goodbye")
	if gaps := s.gaps(); !slices.Equal(gaps, []string{"no_goodbye ?"}) {
		t.Errorf("gaps are %q, want one for the killed boot", gaps)
	}
}

func TestABadHandshakeIsToldWhy(t *testing.T) {
	s := newSite(t, "")
	defer s.serve()(nil)
	for hello, want := range map[string]string{
		`{"hello":2,"boot":"b"}`:    "protocol 2",
		`{"hello":1,"boot":"../b"}`: "boot id",
		`GET / HTTP/1.1`:            "not a handshake",
		strings.Repeat("{", 5000):   "not a handshake",
	} {
		l, got := s.connect([]byte(hello + "\n"))
		if l.conn.Close(); !strings.Contains(got.Error, want) {
			t.Errorf("%.30s got %+v, want an error with %q", hello, got, want)
		}
	}
}

func TestASecondRecorderIsRefused(t *testing.T) {
	s := newSite(t, "")
	defer s.serve()(nil)
	if err := Serve(context.Background(), s.Options); !errors.Is(err, ledger.ErrLocked) {
		t.Errorf("got %v, want %v", err, ledger.ErrLocked)
	}
}
