package ledger

import (
	"cmp"
	"slices"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"
)

// Range is the first and the last sequence number of a run of records.
type Range [2]int64

// JoinRanges returns the fewest ranges that cover the same records, in order.
func JoinRanges(ranges []Range) (joined []Range) {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a[0], b[0]) })
	for _, r := range ranges {
		joined = appendRange(joined, r)
	}
	return joined
}

// appendRange adds r, which starts no earlier than the last of ranges.
func appendRange(ranges []Range, r Range) []Range {
	if n := len(ranges) - 1; n >= 0 && r[0] <= ranges[n][1]+1 {
		ranges[n][1] = max(ranges[n][1], r[1])
		return ranges
	}
	return append(ranges, r)
}

// header returns the header of the record at pos, which is empty if that is erased.
func (s *signedRecords) header(pos int64) (Header, error) {
	r, err := s.at(pos)
	if err != nil {
		return Header{}, err
	}
	return r.decodeHeader()
}

// doom has these records, and the earlier versions of their events, erased at
// the end of the transaction. It returns all their sequence numbers, and what
// the record that answers for this must name: them, and what they answered for.
func (w *Writer) doom(sequences []int64) (all []int64, erases []Range, err error) {
	seen := map[int64]bool{}
	for todo := slices.Clone(sequences); len(todo) > 0; {
		n := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; seen[n] {
			continue
		}
		seen[n], all = true, append(all, n)
		h, err := w.header(n - 1)
		if err != nil {
			return nil, nil, err
		}
		if h.Recorded != 0 {
			todo, w.doomed = append(todo, h.Amends...), append(w.doomed, n-1)
			erases = append(append(erases, Range{n, n}), h.Erases...)
		}
	}
	slices.Sort(all)
	return all, JoinRanges(erases), nil
}

func (w *Writer) eraseDoomed() error {
	if len(w.doomed) == 0 {
		return nil
	}
	slices.Sort(w.doomed)
	if w.doomed[len(w.doomed)-1] >= w.tail.first {
		if err := w.tail.seal(w.conn); err != nil {
			return err
		}
	}
	w.records.recent = nil // blocks may have been sealed since they were read
	for len(w.doomed) > 0 {
		b, err := w.records.blockAt(w.doomed[0])
		if err != nil {
			return err
		}
		if b.form != sealed {
			return damaged(w.doomed[0], "its block should be sealed")
		}
		for ; len(w.doomed) > 0 && b.holds(w.doomed[0]); w.doomed = w.doomed[1:] {
			r := &b.records[w.doomed[0]-b.first]
			if err := w.check(w.doomed[0], *r); err != nil {
				return err
			}
			*r = r.erased()
		}
		if err := w.conn.putBlock(sealedBlock(b.first, b.records)); err != nil {
			return err
		}
	}
	return w.owe(owesSweep)
}

// fold drops the digests of the erased records at the positions [from, to), which are whole groups.
func (w *Writer) fold(from, to int64) error {
	w.records.recent = nil
	left, err := w.records.blockAt(max(from-1, 0))
	if err != nil {
		return err
	}
	right, err := w.records.blockAt(min(to, w.tree.size-1))
	if err != nil {
		return err
	}
	var keep []block
	if left.form == folded {
		from = left.first
	} else if left.first < from && left.end() > from {
		keep = append(keep, sealedBlock(left.first, left.records[:from-left.first]))
	}
	if right.form == folded {
		to = right.end()
	} else if right.first < to && right.end() > to {
		keep = append(keep, sealedBlock(to, right.records[to-right.first:]))
	}
	w.records.recent = nil
	if err = w.conn.exec(`DELETE FROM blocks WHERE first >= ? AND first < ?`, from, to); err == nil {
		err = w.conn.exec(`DELETE FROM marks WHERE n >= ? AND n < ?`, from/groupSize, to/groupSize)
	}
	for _, b := range append(keep, block{from, to - from, folded, []byte{}}) {
		if err == nil {
			err = w.conn.putBlock(b)
		}
	}
	for level, n := range subtrees(from, to) {
		if err == nil { // a hash is stored right behind all those below it
			err = w.conn.exec(`DELETE FROM hashes WHERE n >= ? AND n < ?`, tlog.StoredHashIndex(0, n<<level), tlog.StoredHashIndex(level, n))
		}
	}
	return err
}

// The work that a ledger can owe after a crash. Each key of the meta table holds the size at which it came due.
const (
	owesErasure = "owes erasure" // some records may fall under a ban
	owesSweep   = "owes sweep"   // the state, the free space and the log may hold what was removed
)

func (w *Writer) owe(work string) error {
	return w.conn.setMeta(work, strconv.AppendInt(nil, w.tree.size, 10))
}

// settle notes that work is done, unless it has come due again since due was read.
func (w *Writer) settle(work string, due []byte) error {
	return w.transact(func() error { return w.conn.exec(`DELETE FROM meta WHERE key = ? AND value = ?`, work, due) })
}
