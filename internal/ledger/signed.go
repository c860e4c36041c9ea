package ledger

import (
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

const maxGroups = 128 // whose hashes are kept in memory

// signedRecords reads the records that a checkpoint covers, and refuses any
// that the checkpoint does not vouch for.
type signedRecords struct {
	tree    frontier
	open    []tlog.Hash // the leaves behind the last whole group
	tail    tail
	records recordCache
	groups  map[int64]*group // found to be part of the tree
}

// A group holds the hashes of groupSize records: their root at 1, and the children of i at 2i and 2i+1.
type group [2 * groupSize]tlog.Hash

func newGroup(leaves []tlog.Hash) *group {
	g := new(group)
	copy(g[groupSize:], leaves)
	for i := groupSize - 1; i > 0; i-- {
		g[i] = tlog.NodeHash(g[2*i], g[2*i+1])
	}
	return g
}

// load reads the tree's edge and the fresh records, and checks them against head.
func (s *signedRecords) load(c conn, head tlog.Tree) (err error) {
	*s = signedRecords{records: recordCache{conn: c}, groups: map[int64]*group{}}
	if size, err := c.size(); err != nil {
		return err
	} else if size != head.N {
		return wrongSize(size, head)
	}
	s.tree.size = head.N &^ (groupSize - 1)
	for level, n := range subtrees(0, s.tree.size) {
		if s.tree.edges[level], err = c.storedHash(level, n); err != nil {
			return err
		}
	}
	if s.open, err = s.leaves(s.tree.size, head.N); err != nil {
		return err
	}
	for _, leaf := range s.open {
		_ = s.tree.add(0, leaf, nil) // less than a group has no hash to keep
	}
	if s.tree.tree() != head {
		return damaged(nowhere, "the latest records do not match the signed checkpoint")
	}
	if err := s.tail.load(c, head.N); err != nil {
		return err
	}
	for pos := s.tail.first; pos < head.N; pos++ {
		r, _ := s.tail.at(pos) // load has parsed it
		if err := s.check(pos, r); err != nil {
			return err
		}
	}
	return nil
}

func wrongSize(size int64, head tlog.Tree) error {
	return damaged(min(size, head.N), "the ledger holds %d records and its checkpoint covers %d", size, head.N)
}

// at returns the record at pos, which is valid until the tail next changes.
func (s *signedRecords) at(pos int64) (record, error) {
	if pos < 0 || pos >= s.tree.size {
		return record{}, damaged(nowhere, "the index lists an event that no record holds")
	} else if pos >= s.tail.first {
		return s.tail.at(pos)
	} else if err := s.tail.catchUp(s.records.conn, 0); err != nil {
		return record{}, err
	}
	r, err := s.records.at(pos)
	if err != nil || r.header.erased {
		return r, err // it says nothing that could be false
	}
	return r, s.check(pos, r)
}

func (s *signedRecords) check(pos int64, r record) error {
	leaf, err := s.hash(0, pos)
	if err == nil && leaf != r.leaf() {
		err = damaged(pos, "it does not match the signed checkpoint")
	}
	return err
}

// leaves returns the leaves of the positions [from, to), unchecked.
func (s *signedRecords) leaves(from, to int64) (leaves []tlog.Hash, err error) {
	for pos := from; pos < to; pos++ {
		var r record
		if len(s.tail.ends) > 0 && pos >= s.tail.first {
			r, err = s.tail.at(pos)
		} else if r, err = s.records.at(pos); err == nil && len(r.header.data) == 0 {
			err = damaged(pos, "it is missing")
		}
		if err != nil {
			return nil, err
		}
		leaves = append(leaves, r.leaf())
	}
	return leaves, nil
}

// group returns the hashes of the nth whole group, having followed them up to the tree's edge.
func (s *signedRecords) group(n int64) (*group, error) {
	if g := s.groups[n]; g != nil {
		return g, nil
	}
	first := n * groupSize
	leaves, err := s.leaves(first, first+groupSize)
	if err != nil {
		return nil, err
	}
	g := newGroup(leaves)
	hash, edge := g[1], bits.Len64(uint64(first^s.tree.size))-1
	for level := storedLevel; level < edge; level++ {
		sibling, err := s.records.conn.storedHash(level, first>>level^1)
		if err != nil {
			return nil, err
		}
		if first>>level&1 == 0 {
			hash = tlog.NodeHash(hash, sibling)
		} else {
			hash = tlog.NodeHash(sibling, hash)
		}
	}
	if hash != s.tree.edges[edge] {
		return nil, damaged(nowhere, "records %d to %d do not match the signed checkpoint", first+1, first+groupSize)
	}
	if len(s.groups) == maxGroups {
		clear(s.groups)
	}
	s.groups[n] = g
	return g, nil
}

// hash returns the hash of a whole subtree. One below storedLevel is vouched for.
func (s *signedRecords) hash(level int, n int64) (tlog.Hash, error) {
	first := n << level
	switch {
	case level >= storedLevel:
		return s.records.conn.storedHash(level, n)
	case first/groupSize < s.tree.size/groupSize:
		g, err := s.group(first / groupSize)
		if err != nil {
			return tlog.Hash{}, err
		}
		return g[(groupSize+first%groupSize)>>level], nil
	case level == 0:
		return s.open[first%groupSize], nil
	case n == s.tree.size>>level-1 && n%2 == 0:
		return s.tree.edges[level], nil
	}
	left, _ := s.hash(level-1, 2*n) // the open leaves are in memory
	right, _ := s.hash(level-1, 2*n+1)
	return tlog.NodeHash(left, right), nil
}

// ReadHashes implements [tlog.HashReader].
func (s *signedRecords) ReadHashes(indexes []int64) (hashes []tlog.Hash, err error) {
	hashes = make([]tlog.Hash, len(indexes))
	for i := 0; i < len(indexes) && err == nil; i++ {
		hashes[i], err = s.hash(tlog.SplitStoredHashIndex(indexes[i]))
	}
	return hashes, err
}
