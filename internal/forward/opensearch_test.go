package forward

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/fleet"
)

func TestAnIdleGatewayIsHeard(t *testing.T) {
	heard := 0
	m := newMock(t, func(_ *mock, w http.ResponseWriter, _ *http.Request, body []byte) {
		heard += bytes.Count(body, []byte(`"_index":"clawtrail.gateways"`))
		fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(slices.Repeat([]string{`{"index":{"status":201}}`}, bytes.Count(body, []byte(`"_index"`))), ","))
	})
	m.Start()
	s := newSite(t, "type = 'opensearch'\nurl = %q", m.URL)
	s.record(command(1))
	for i, want := range []int{1, 1, 2, 2, 3} {
		if must(t, s.step()); heard != want {
			t.Fatalf("after %d halves of a heartbeat it was heard %d times", i, heard)
		}
		s.checkpointed -= fleet.Heartbeat / 2
	}
}
