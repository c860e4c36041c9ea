package recorder

import (
	"bytes"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// A store or a span can hold JSON that a decoder accepts, until a sink or a bundle wraps it.
func TestDeepArgumentsBlockNoSinkAndSpoilNoBundle(t *testing.T) {
	const depth = 9998
	s := newSite(t, "jsonl = true")
	r, err := Open(s.Options)
	must(t, err)
	e := ownEvent(event.ToolInvoked, event.Now())
	e.GenAI.Tool.Call.Arguments = []byte(strings.Repeat("[", depth) + `{"password":"hunter22"}` + strings.Repeat("]", depth))
	must(t, r.report(e))
	must(t, r.Close())
	s.serve()(nil)
	s.mustNotName("hunter22")
	for _, action := range []event.Action{event.ToolInvoked, event.RecorderStopped} {
		if !bytes.Contains(contentOf(t, s.Home.Path("events.jsonl")), []byte(action)) {
			t.Errorf("the sink lacks %s", action)
		}
	}

	reader, err := ledger.Open(string(s.Home))
	must(t, err)
	defer reader.Close()
	key, err := reader.PublicKey()
	must(t, err)
	var bundle bytes.Buffer
	_, err = reader.Export(&bundle, ledger.Query{})
	must(t, err)
	_, err = ledger.VerifyBundle(&bundle, key)
	must(t, err)
}
