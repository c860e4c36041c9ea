//go:build e2e && linux

package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// BenchmarkFleetOfMany has the sink's writers stand for 10,000 synthetic gateways. In each
// round every one of them sends five events and a checkpoint, 64 requests at a time.
func BenchmarkFleetOfMany(b *testing.B) {
	const gateways, each = 10_000, 5
	h := newHost(b)
	h.load(history.Options{Seed: 7, Bytes: 300_000})
	events := h.events("--action", "token.usage")
	c := startCluster(b, 1, timedNode)
	f := c.fleet(b, fmt.Sprintf("url = %q\n", c.urls[0]))
	node, err := url.Parse(c.urls[0])
	must(b, err)
	cluster, err := fleet.Connect(fleet.Connection{
		Nodes: []*url.URL{node}, Prefix: f.name, Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Explain: func(err error) error { return err },
	})
	must(b, err)
	defer cluster.Close()
	var writers []*fleet.Writer
	for n := range gateways {
		writers = append(writers, cluster.Writer(event.Gateway{ID: "clawtrail/" + strings.ToLower(rand.Text()[:16]), Name: fmt.Sprint("gateway-", n)}, false, nil))
	}
	send := func(w *fleet.Writer, round int) (err error) {
		note := rand.Text() + rand.Text() + rand.Text() + rand.Text() + rand.Text() + rand.Text() // about as random as a real one
		body, err := w.AppendCheckpoint(nil, &event.Event{Time: event.Now(), Info: event.Info{ID: event.NewID(0, note)}}, 1, note)
		for _, e := range events[round*each:][:each] {
			if err == nil {
				body, err = w.AppendEvent(body, e, ledger.Standing{First: e.Sequence, Latest: e.Sequence, Sources: event.Poll}, e.Sequence)
			}
		}
		if err == nil {
			_, err = w.Send(b.Context(), fleet.Pack([][]byte{body}))
		}
		return err
	}
	must(b, send(writers[0], 0))
	const rounds = 3
	for round := range rounds {
		var sending errgroup.Group
		sending.SetLimit(64)
		started := time.Now()
		for _, w := range writers {
			sending.Go(func() error { return send(w, round) })
		}
		must(b, sending.Wait())
		b.ReportMetric(gateways/time.Since(started).Seconds(), "requests/s") // the last round's stands
	}
	f.storedBytes()
	b.ReportMetric(f.do(http.MethodGet, f.name+".checkpoints*/_stats/store", "").Get("_all.primaries.store.size_in_bytes").Float()/gateways/rounds, "disk-B/checkpoint")
	reader := f.reader()
	for question, fits := range map[string]string{
		"gateways --json": fmt.Sprintf(`"events":%d,"records":1,`, rounds*each), "usage --fleet --by gateway --json": fmt.Sprintf(`"calls":%d,`, rounds*each),
	} {
		if n := strings.Count(reader.run(strings.Fields(question)...), fits); n != gateways {
			b.Errorf("%s has %s for %d gateways", question, fits, n)
		}
		f.timeOf(question, func() { reader.run(strings.Fields(question)...) })
	}
}
