package recorder

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json/v2"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// tellingSite has a policy that denies the calls for which match holds.
func tellingSite(t *testing.T, mode, match string) *site {
	s := newSite(t, fmt.Sprintf("[policy]\nmode = %q\nrules = ['x']\n[rules]\nbuiltin = false\nfolders = ['x.rule.yaml']", mode))
	must(t, os.WriteFile(s.Home.Path("x.rule.yaml"), fmt.Appendf(nil,
		"{id: x, version: 1, title: X, severity: low, status: deprecated, posture: enforce-capable, match: %q, emit: {reason: No.}}", match), 0o600))
	return s
}

// asker returns the function that puts a question on a connection of the policy's.
func (s *site) asker() func(question []byte) policyAnswer {
	conn, err := home.Dial(s.t.Context(), s.Home.Ingest())
	must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	fmt.Fprintln(conn, `{"hello":1,"boot":"policy","policy":true}`)
	answers := bufio.NewReader(conn)
	return func(question []byte) (a policyAnswer) {
		_, err := conn.Write(question)
		must(s.t, err)
		line, err := answers.ReadBytes('\n')
		must(s.t, err)
		must(s.t, json.Unmarshal(line, &a))
		return a
	}
}

func envelopeNow(seq int, hook, hookEvent, ctx string) []byte {
	return fmt.Appendf(nil, `{"seq":%d,"time":%d,"hook":%q,"event":%s,"ctx":%s}`+"\n", seq, event.Now(), hook, hookEvent, ctx)
}

func TestPolicySeesWhoAskedForEachCall(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		s := tellingSite(t, "dry-run", `e.sender.id == "1002" && e.tool.name != "tool_call"`)
		stop := s.serve()
		l, _ := s.connect(c.hello)
		ask, denied, acked := s.asker(), map[string]bool{}, 0
		for i, line := range c.envelopes {
			if l.send(line); !bytes.Contains(line, []byte(`"hook":"before_tool_call"`)) {
				continue
			}
			for acked <= i {
				acked = l.next().Ack
			}
			call := gjson.GetManyBytes(line, "event", "ctx", "event.toolCallId", "ctx.runId")
			a := ask(envelopeNow(1, "before_tool_call", call[0].Raw, call[1].Raw))
			if denied[call[3].Str+call[2].Str] = a.Verdict.Deny; a.Block != "" || a.Verdict.Failure != "" {
				t.Errorf("%s: %+v", call[2].Str, a)
			}
		}
		l.finish(len(c.envelopes))
		stop(nil)

		counts := map[bool]int{}
		for _, step := range c.truth.Steps {
			for _, reply := range c.truth.ModelCalls {
				for _, tool := range reply.Tools {
					for key, got := range denied {
						if reply.Step == step.ID && step.Via == "telegram" && step.Interject == nil && strings.HasSuffix(key, tool.ID) && !strings.HasPrefix(step.ID, "same-id") {
							if counts[got]++; got != (c.truth.Senders[step.From].ID == 1002) {
								t.Errorf("%s, from %s: denied: %v", step.ID, step.From, got)
							}
						}
					}
				}
			}
		}
		if counts[true] == 0 || counts[false] == 0 {
			t.Errorf("verdicts: %v", counts)
		}
		// The captured plugin did not ask.
		if failures := s.events(ledger.Query{Actions: []string{"policy"}}); len(failures) == 0 || failures[0].Error.Type != "not_asked" {
			t.Errorf("%d failures", len(failures))
		}
	})
}

func TestPolicyAnswersWhatItCannotJudge(t *testing.T) {
	s := tellingSite(t, "enforce", `e.tool.name == "exec"`)
	if uid := os.Getuid(); uid >= 0 { // as for a gateway under another account, which reaches no other socket
		s.Apart = Apart{s.Home.Ingest(), fmt.Sprint(uid)}
	}
	defer s.serve()(nil)
	ask := s.asker()
	for i, c := range []struct {
		question       []byte
		failure, block string
	}{
		{[]byte("{\n"), "unreadable", ""},
		{envelopeNow(2, "before_tool_call", `{"params":`+strings.Repeat("[", 200)+strings.Repeat("]", 200)+`}`, `{}`), "unreadable", ""},
		{envelopeNow(3, "before_tool_call", `{"toolName":"read"}`, `{"runId":"unheard"}`), "turn_unknown", ""},
		{envelopeNow(4, "before_tool_call", `{"toolName":"tool_call","params":{"id":"openclaw:core:exec"}}`, `{}`), "", "Blocked by policy (x): No."},
	} {
		if a := ask(c.question); a.Seq != int64(i+1) || a.Verdict.Failure != c.failure || a.Block != c.block {
			t.Errorf("question %d: %+v", i+1, a)
		}
	}
}

// The envelopes are synthetic: a backend that reports a blocked command with neither a status nor an exit code.
func TestVerdictsInTheMetadataMode(t *testing.T) {
	s := newSite(t, "content = 'metadata'")
	const ctx, call = `{"runId":"r","sessionId":"s"}`, `{"toolName":"exec","toolCallId":"%s","params":{"command":"touch PLANTED"}%s}`
	var envelopes [][]byte
	for _, id := range []string{"false", "true"} {
		envelopes = append(envelopes,
			envelopeNow(0, "before_tool_call", fmt.Sprintf(call, id, ""), ctx),
			envelopeNow(0, "@policy", fmt.Sprintf(call, id, `,"verdict":{"deny":true,"dryRun":`+id+`,"rule":"p","said":"not PLANTED"}`), ctx),
			envelopeNow(0, "after_tool_call", fmt.Sprintf(call, id, `,"result":"text"`), ctx))
	}
	s.record([]byte(`{"hello":1,"boot":"b"}`+"\n"), renumber(envelopes))
	var got []string
	for _, e := range s.events(ledger.Query{Actions: []string{"policy", "command", "tool.failed"}}) {
		if text, _ := json.Marshal(e); bytes.Contains(text, []byte("PLANTED")) {
			t.Errorf("%s", text)
		}
		got = append(got, fmt.Sprint(e.GenAI.Tool.Call.ID, " ", e.Info.Action))
	}
	if slices.Sort(got); !slices.Equal(got, []string{"false policy.denied", "false tool.failed", "true command.executed", "true policy.would_deny"}) {
		t.Errorf("%q", got)
	}
}
