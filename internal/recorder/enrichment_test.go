package recorder

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// The envelopes here are synthetic. e2e/enrichment_test.go has a real publisher.

const (
	ticketSettings = "[[enrichment]]\nplugin = 'tickets'\nschema = 'ticket'\nversion = 1\n"
	syntheticHello = `{"hello":1,"boot":"b"}` + "\n"
)

var ofRun = ledger.Query{Runs: []string{"r1"}}

func enrichmentLine(seq int, plugin, stream, data string) string {
	return fmt.Sprintf(`{"seq":%d,"time":1798872893449,"hook":"@agent_event","event":{"runId":"r1","stream":%q,"data":{"pluginId":%q,%s}}}`+"\n",
		seq, stream, plugin, data)
}

func runStartLine(sessionKey string) string {
	return `{"seq":1,"time":1798872893000,"hook":"llm_input","event":{},"ctx":{"runId":"r1","sessionId":"s1","sessionKey":"` + sessionKey +
		`","channel":"telegram","senderId":"1001","trigger":"user"}}` + "\n"
}

func (s *site) recordLines(lines ...string) {
	var envelopes [][]byte
	for _, line := range lines {
		envelopes = append(envelopes, []byte(line))
	}
	s.record([]byte(syntheticHello), renumber(envelopes))
}

func TestContextJoinsItsRunAndStaysAClaim(t *testing.T) {
	s := newSite(t, ticketSettings)
	s.recordLines(runStartLine("agent:main:main"), enrichmentLine(2, "tickets", "tickets.clawtrail",
		`"schema":"ticket","version":1,"phase":"end","context":{"ticket":"OPS-7","password":"hunter2hunter2"}`))
	got := s.events(ledger.Query{Search: "ops-7"})
	if len(got) != 1 || len(s.events(ofRun)) != 1 {
		t.Fatalf("want the context as the run's only event, got %+v", s.events(ofRun))
	}
	e := got[0]
	if e.Info.Action != event.TurnEnriched || e.Turn.ID != "r1" || e.Session.ID != "s1" || e.Sender.ID != "1001" ||
		e.Evidence.Attestation != event.Claimed || e.Evidence.Producer != "tickets" || strings.Contains(string(e.Raw.OpenClaw), "hunter2") {
		t.Errorf("got %+v\n%s", e, e.Raw.OpenClaw)
	}
}

func TestContextFollowsTheContentModeOfItsRun(t *testing.T) {
	for settings, key := range map[string]string{
		"":                       "agent:main:dashboard:incognito-1",
		"content = 'metadata'\n": "agent:main:main",
		"[[content_override]]\nchannel = 'telegram'\ncontent = 'metadata'\n": "agent:main:main",
	} {
		s := newSite(t, settings+ticketSettings)
		s.recordLines(runStartLine(key), enrichmentLine(2, "tickets", "tickets.clawtrail", `"schema":"ticket","version":1,"context":{"ticket":"OPS-7"}`))
		if got := s.events(ofRun); len(got) != 1 || got[0].Raw.OpenClaw != nil {
			t.Errorf("%q in %s: got %+v", settings, key, got)
		}
	}
}

func TestRefusedContextLeavesOnlyAReason(t *testing.T) {
	const good = `"context":{"ticket":"PLANTED"}`
	var wide []string
	for i := range 33 {
		wide = append(wide, fmt.Sprintf(`"k%d":"PLANTED"`, i))
	}
	var lines, want []string
	for _, c := range [][4]string{
		{"unconfigured_publisher", "other", "other.clawtrail", `"schema":"ticket","version":1,` + good},
		{"wrong_stream", "other", "tickets.clawtrail", `"schema":"ticket","version":1,` + good},
		{"wrong_stream", "tickets", "tickets.x.clawtrail", `"schema":"ticket","version":1,` + good},
		{"unconfigured_schema", "tickets", "tickets.clawtrail", `"schema":"ticket","version":2,` + good},
		{"unconfigured_schema", "tickets", "tickets.clawtrail", `"schema":"ticket","version":"1",` + good},
		{"unconfigured_schema", "tickets", "tickets.clawtrail", `"schema":"tenant","version":1,` + good},
		{"malformed", "tickets", "tickets.clawtrail", `"schema":"ticket","version":1,"context":{"a":["PLANTED"]}`},
		{"malformed", "tickets", "tickets.clawtrail", `"schema":"ticket","version":1,"context":"PLANTED"`},
		{"too_large", "tickets", "tickets.clawtrail", `"schema":"ticket","version":1,"context":{` + strings.Join(wide, ",") + `}`},
		{"too_large", "tickets", "tickets.clawtrail", `"schema":"ticket","version":1,"context":{"a":"` + strings.Repeat("PLANTED ", 600) + `"}`},
		{"too_large", "tickets", "tickets.clawtrail", `"tooLarge":true`},
	} {
		lines, want = append(lines, enrichmentLine(1, c[1], c[2], c[3])), append(want, c[0])
	}
	s := newSite(t, ticketSettings)
	s.recordLines(lines...)
	if got := s.gapReasons(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := s.events(ledger.Query{Search: "PLANTED"}); len(got)+len(s.events(fromPlugin)) > 0 {
		t.Errorf("something of it was kept: %+v", got)
	}
}

func (s *site) gapReasons() (reasons []string) {
	for _, e := range s.events(ledger.Query{Actions: []string{string(event.Gap)}}) {
		reasons = append(reasons, e.Health.Reason)
	}
	return reasons
}
