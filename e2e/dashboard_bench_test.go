//go:build e2e && linux

package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// BenchmarkDashboard times all the requests of each view, made together as the page makes them, while a recorder
// takes 100 envelopes a second. It works on a copy of the ledger that the ledger's BenchmarkQuery leaves in $CLAWTRAIL_BENCH_HOME.
func BenchmarkDashboard(b *testing.B) {
	source, h := os.Getenv("CLAWTRAIL_BENCH_HOME"), newHost(b)
	if source == "" {
		b.Fatal("CLAWTRAIL_BENCH_HOME must name the ledger of BenchmarkQuery")
	}
	must(b, os.CopyFS(h.home(), os.DirFS(source)))
	recorder := h.serve()
	link, last := h.run("open"), collect(h, h.home(), ledger.Query{Actions: []string{"prompt"}, Newest: true, Limit: 1})[0]
	const key = "agent:main:telegram:group:-103"
	long := collect(h, h.home(), ledger.Query{Sessions: []string{key}, Newest: true, Limit: 10_000})

	conn, err := home.Dial(b.Context(), home.Dir(h.home()).Ingest())
	must(b, err)
	defer conn.Close()
	go func() {
		_, err := fmt.Fprintln(conn, `{"hello":1,"boot":"talker","gateway":true,"openclaw":"2026.9.6"}`)
		for n, talker := int64(1), newTalker(h); err == nil; n++ {
			time.Sleep(10 * time.Millisecond)
			_, err = conn.Write(talker.envelope(n))
		}
	}()
	go func() { _, _ = io.Copy(io.Discard, conn) }() // the acknowledgements

	for _, view := range [][2]string{
		{"overview", "tally?by=person,agent,job&measure=cost coverage?"},
		{"activity", "events? tally?by=person,channel,chat,agent,trigger,job,model"},
		{"activity-kinds", "choices?"},
		{"sessions", "sessions?"},
		{"people", "tally?by=person&top=1000"},
		{"person", "tally?by=person,sender&person=telegram:1004 events?person=telegram:1004"},
		{"file", "tally?by=person&action=file&path=part7/file7.go events?action=file&path=part7/file7.go"},
		{"usage", "tally?by=model&measure=cost&stack=true&grain=day"},
		{"findings", "events?action=finding.raised"},
		{"run", "timeline?id=" + last.Turn.ID},
		{"session", "timeline?id=" + key},
		{"event", "event?id=" + last.Info.ID.String()},
		{"search", "events?search=file7.go"},
		{"search-miss", "events?search=the+missing+text"},
	} {
		for _, period := range [][2]string{{"30d", "&since=" + last.Time.Std().AddDate(0, 0, -30).Format(time.DateOnly)}, {"all", ""}} {
			b.Run(view[0]+"/"+period[0], func(b *testing.B) {
				before := cpuOf(b, recorder.Process.Pid)
				for b.Loop() {
					var asking sync.WaitGroup
					for path := range strings.FieldsSeq(view[1]) {
						asking.Go(func() { askDashboard(b, link, path+period[1]) })
					}
					asking.Wait()
				}
				b.ReportMetric(float64((cpuOf(b, recorder.Process.Pid)-before).Milliseconds())/float64(b.N), "cpu-ms/op")
			})
		}
	}
	// These come last, since the first has the ledger verified in the background.
	b.Run("scroll", func(b *testing.B) {
		for b.Loop() {
			b.Log(browse(b, map[string]string{"LINK": link, "VIEW": "/session?id=" + key + "&since=" + long[len(long)-1].Time.String()}, "scroll.mjs"))
		}
	})
	b.Run("health", func(b *testing.B) {
		for b.Loop() {
			askDashboard(b, link, "health")
		}
	})
}
