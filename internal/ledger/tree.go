package ledger

import (
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// Hashes from this level up are stored. A lower one covers fewer than 256
// records and is computed from them when it is needed.
const storedLevel = 8

// A frontier is the right edge of a Merkle tree, which is all that appending needs.
type frontier struct {
	size  int64
	edges [64]tlog.Hash // by level; in use where size has that bit set
}

// add appends a leaf, and calls keep with each new hash that should be stored.
func (f *frontier) add(hash tlog.Hash, keep func(index int64, hash tlog.Hash) error) error {
	level := 0
	for ; f.size>>level&1 == 1; level++ {
		hash = tlog.NodeHash(f.edges[level], hash)
		if level+1 >= storedLevel {
			if err := keep(tlog.StoredHashIndex(level+1, f.size>>(level+1)), hash); err != nil {
				return err
			}
		}
	}
	f.edges[level] = hash
	f.size++
	return nil
}

// ReadHashes serves the hashes that [tlog.TreeHash] asks for at f's size.
func (f *frontier) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, _ := tlog.SplitStoredHashIndex(index)
		hashes[i] = f.edges[level]
	}
	return hashes, nil
}

func (f *frontier) tree() tlog.Tree {
	root, _ := tlog.TreeHash(f.size, f) // f's ReadHashes cannot fail
	return tlog.Tree{N: f.size, Hash: root}
}

// storedTree reads any hash of the tree in the database.
type storedTree struct{ records *recordCache }

func (t storedTree) hash(level int, n int64) (tlog.Hash, error) {
	switch {
	case level == 0:
		r, err := t.records.at(n)
		return r.leaf(), err
	case level < storedLevel:
		left, err := t.hash(level-1, 2*n)
		if err != nil {
			return left, err
		}
		right, err := t.hash(level-1, 2*n+1)
		return tlog.NodeHash(left, right), err
	}
	stored, err := t.records.conn.bytes(`SELECT hash FROM hashes WHERE n = ?`, tlog.StoredHashIndex(level, n))
	if err != nil {
		return tlog.Hash{}, err
	}
	if len(stored) != tlog.HashSize {
		return tlog.Hash{}, damaged(n<<level, "a hash above it is missing")
	}
	return tlog.Hash(stored), nil
}

func (t storedTree) frontier(size int64) (f frontier, err error) {
	f.size = size
	for level := range bits.Len64(uint64(size)) {
		if size>>level&1 == 1 {
			if f.edges[level], err = t.hash(level, size>>level-1); err != nil {
				break
			}
		}
	}
	return f, err
}
