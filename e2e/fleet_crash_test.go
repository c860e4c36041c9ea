//go:build e2e && linux

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
)

// BenchmarkFleetCrash is a test that is too heavy for CI. Three recorders forward to three nodes. Under
// load, the node with the primary shard and then a recorder are killed, and both come back.
func BenchmarkFleetCrash(b *testing.B) {
	c := startCluster(b, 3, smallNode)
	f := c.fleet(b, fmt.Sprintf("url = %q\nother_urls = [%q, %q]\n", c.urls[0], c.urls[1], c.urls[2]))
	var members []member
	var recorders []*server
	var talkers []*talker
	var stops []func()
	for _, name := range []string{"north", "south", "west"} {
		m := f.join(name, event.Metadata)
		p := newTalker(m.host)
		members, recorders, talkers, stops = append(members, m), append(recorders, m.serve()), append(talkers, p), append(stops, p.talkAt(40*time.Millisecond))
	}
	index := f.name + ".events-" + talkers[0].start.Std().Format("2006.01")
	awaitMore := func(what string) {
		b.Helper()
		counts := func() (n []int64) {
			_, answer := f.try(http.MethodPost, index+"/_search?size=0", `{"aggs": {"by": {"terms": {"field": "gateway.name", "order": {"_key": "asc"}}}}}`)
			for _, count := range answer.Get("aggregations.by.buckets.#.doc_count").Array() {
				n = append(n, count.Int())
			}
			return n
		}
		var from []int64
		eventually(b, "every gateway's events to arrive "+what, func() bool {
			time.Sleep(500 * time.Millisecond)
			now := counts()
			if len(now) < 3 {
				return false
			} else if from == nil {
				from = now
			}
			return now[0] > from[0]+2000 && now[1] > from[1]+2000 && now[2] > from[2]+2000
		})
		b.Logf("%s: %d events", what, counts())
	}
	awaitMore("at first")
	f.awaitHealth("green", 3)

	primary := f.do(http.MethodGet, "_cat/shards/"+index+"?format=json", "").Get(`#(prirep=="p").node`).Str
	victim := c.nodes[slices.Index([]string{"node0", "node1", "node2"}, primary)]
	victim.kill()
	awaitMore("without " + primary)
	recorders[1].kill()
	victim.start()
	recorders[1] = members[1].serve()
	awaitMore("after a recorder's crash")
	f.awaitHealth("green", 3)
	awaitMore("with " + primary + " back")
	for _, stop := range stops {
		stop()
	}

	var total int
	for i, m := range members {
		said := talkers[i].check(m.home(), 1)
		m.caughtUp()
		listing := func(args ...string) (list []string) {
			for line := range strings.Lines(m.run(append([]string{"events", "--json"}, args...)...)) {
				list = append(list, gjson.Get(line, "[event.id,sequence,timestamp]").Raw)
			}
			return list
		}
		local := listing()
		if remote := listing("--fleet", "--gateway", m.name); !slices.Equal(local, remote) {
			b.Errorf("%s has %d events, and the fleet has %d of its, or others", m.name, len(local), len(remote))
		}
		// Each envelope reported one token.
		if tokens := gjson.Get(m.run("usage", "--fleet", "--gateway", m.name, "--json"), "input_tokens").Int(); tokens != said {
			b.Errorf("%s sent %d envelopes, and the fleet counts %d", m.name, said, tokens)
		}
		m.run("verify", "--fleet")
		b.Logf("%s: %d envelopes, %d events, %d failures of its sink", m.name, said, len(local), strings.Count(recorders[i].stop(), "msg=forwarding"))
		total += len(local)
	}
	b.ReportMetric(float64(total), "events")
}
