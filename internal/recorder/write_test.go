package recorder

import (
	"errors"
	"fmt"
	"testing"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

func TestAStepSucceedsOnlyIfItIsOnDisk(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	r, err := Open(s.Options)
	must(t, err)
	defer r.Close()
	var steps []*group
	step := func(feed *Feed) {
		must(t, feed.Do(func(c *correlate.Correlator) {
			*correlate.Edit[int](c, "count")++
			c.Emit(ownEvent(event.Gap, storyStart, fmt.Sprint(len(steps))))
		}))
		steps = append(steps, feed.last)
	}
	feed, failure := r.NewFeed(), errors.New("a batch cannot be made")
	step(feed)
	must(t, feed.Wait())
	step(feed) // which shares the failing transaction, unless the window closes first
	failing := &group{err: failure, ready: make(chan struct{}), done: make(chan struct{})}
	r.queue <- failing
	step(feed)
	step(feed)
	close(failing.ready)
	for _, err := range []error{failing.wait(), steps[2].wait(), steps[3].wait(), feed.Do(nil)} {
		same(t, "it fails with the batch", errors.Is(err, failure), true)
	}

	step(r.NewFeed())
	must(t, steps[4].wait())
	saved := 0
	for n, g := range steps {
		found := len(s.events(ledger.Query{IDs: []event.ID{ownEvent(event.Gap, storyStart, fmt.Sprint(n)).Info.ID}}))
		same(t, fmt.Sprint("step ", n, " is on record"), found == 1, g.wait() == nil)
		saved += found
	}
	count, err := r.reader.State("count")
	must(t, err)
	same(t, "the saved count", string(count), fmt.Sprint(saved))
}

func TestStateIsForgottenOnlyOnceItIsSaved(t *testing.T) {
	t.Parallel()
	r, err := Open(newSite(t, "").Options)
	must(t, err)
	defer r.Close()
	const steps = 9
	feed := r.NewFeed()
	for n := range steps {
		must(t, feed.Do(func(c *correlate.Correlator) {
			// Each step fills a generation, so the counts come from this one, the older one and the ledger.
			for i := range maxCached {
				c.Delete(fmt.Sprint("filler/", i))
			}
			for every := 1; every <= 3; every++ {
				if n%every == 0 {
					count := correlate.Edit[int](c, fmt.Sprint("count/", every))
					same(t, fmt.Sprint("the count of every ", every), *count, n/every)
					*count++
				}
			}
		}))
	}
	must(t, feed.Wait())
}
