package recorder

import (
	"time"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

// commitWindow is how long a transaction stays open while nobody waits for it.
const commitWindow = 100 * time.Millisecond

// write commits the queue.
func (r *Recorder) write() {
	defer close(r.stopped)
	for first := range r.queue {
		t := transaction{queue: r.queue, hurry: r.hurry, era: r.failures.Load(), groups: []*group{first}}
		var err error
		if first.era == t.era {
			err = r.commit(t.batches)
		}
		if err != nil {
			r.fail(err)
		}
		for _, g := range t.groups {
			g.release()
			if g.err = err; g.era != t.era {
				g.err = r.voided()
			}
			if g.then != nil {
				g.then(g.err)
			}
			close(g.done)
		}
	}
}

// A transaction gathers the groups of one commit.
type transaction struct {
	queue  <-chan *group
	hurry  <-chan struct{}
	era    int64
	groups []*group
}

// batches goes on until somebody waits or the window closes, and ends with the groups that are queued by then.
func (t *transaction) batches(yield func(*ledger.Batch, error) bool) {
	window := time.After(commitWindow)
	for i, open := 0, true; i < len(t.groups); i++ {
		g := t.groups[i]
		if <-g.ready; g.era == t.era && !yield(&g.batch, g.err) {
			return
		}
		g.release()
		if open && (g.then != nil || !t.await(window)) {
			open = false
			for range len(t.queue) {
				t.groups = append(t.groups, <-t.queue)
			}
		}
	}
}

// await takes the next group, unless it is time to commit.
func (t *transaction) await(window <-chan time.Time) (taken bool) {
	select {
	case g, open := <-t.queue:
		if open {
			t.groups = append(t.groups, g)
		}
		return open
	case <-t.hurry:
	case <-window:
	}
	return false
}
