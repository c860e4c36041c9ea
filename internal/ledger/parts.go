package ledger

import (
	"bytes"
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	maxParts    = 4
	timeSamples = 16
)

// leastPart is how many rows are worth a connection of their own.
var leastPart int64 = 20_000

// inParts calls scan for conditions that together select the rows of q, but for its search. Where those are many,
// each covers whole quarters of an hour and has a goroutine and a connection of its own. It must be called in a snapshot.
func (r *Reader) inParts(q Query, scan func(conn, filter) error) error {
	where, err := r.rowFilter(&q)
	var cuts []int64
	if err == nil && !where.indexed {
		cuts, err = r.cuts(&q)
	}
	if err != nil {
		return err
	}
	conns := []conn{r.conn}
	for range cuts {
		twin := r.twin()
		if twin == nil {
			return scan(r.conn, where)
		}
		defer twin.Close()
		conns = append(conns, twin.conn)
	}
	var parts errgroup.Group
	for i, c := range conns {
		part := where
		if i > 0 {
			part = part.ledBy(`time >= ?`, cuts[i-1])
		}
		if i == len(cuts) {
			err = scan(c, part)
		} else {
			parts.Go(func() error { return scan(c, part.ledBy(`time < ?`, cuts[i])) })
		}
	}
	return cmp.Or(parts.Wait(), err)
}

// cuts returns the times that divide q's period among the cores, going by a sample of the records.
func (r *Reader) cuts(q *Query) (cuts []int64, err error) {
	size, err := r.Size()
	if err != nil || size < 2*leastPart || q.Until != 0 && int64(q.Until-q.Since) <= quarter {
		return nil, err
	}
	var times []int64
	records := recordCache{conn: r.conn}
	for n := range int64(timeSamples) {
		// A record that cannot be read is no sample, and the rows do not need it.
		if h, _ := records.decode(size * (2*n + 1) / (2 * timeSamples)); h.Event != nil {
			if at := int64(h.Event.Time) / quarter * quarter; at > int64(q.Since) && (q.Until == 0 || at < int64(q.Until)) {
				times = append(times, at)
			}
		}
	}
	slices.Sort(times)
	parts := min(runtime.GOMAXPROCS(0), maxParts, int(size*int64(len(times))/timeSamples/leastPart))
	for i := 1; i < parts; i++ {
		cuts = append(cuts, times[i*len(times)/parts])
	}
	return cuts, nil
}

// twin returns a reader in the same snapshot as r, or nil if that is no longer to be had.
func (r *Reader) twin() *Reader {
	twin, err := OpenRecords(r.dir)
	if err != nil {
		return nil
	}
	twin.StopAt(r.done)
	err = twin.conn.exec(`BEGIN`)
	// Whatever changes the index is on record, and so changes the checkpoint.
	ours, ourErr := r.Checkpoint()
	theirs, theirErr := twin.Checkpoint()
	if cmp.Or(err, ourErr, theirErr) != nil || !bytes.Equal(ours, theirs) {
		twin.Close()
		return nil
	}
	return twin
}
