package ledger

import (
	"iter"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// Hashes from storedLevel up are stored. A lower one lies within a group of
// records, and is computed from them when it is needed.
const (
	storedLevel = 8
	groupSize   = 1 << storedLevel
	markSize    = 4 // the bytes of each leaf that are stored, to tell which record of a group has changed
)

// A frontier is the right edge of a Merkle tree, which is all that appending needs.
type frontier struct {
	size  int64
	edges [64]tlog.Hash // by level; in use where size has that bit set
}

// add appends a subtree, or at level 0 a leaf, and calls keep with each new hash that should be stored.
func (f *frontier) add(level int, hash tlog.Hash, keep func(level int, n int64, hash tlog.Hash) error) error {
	leaves := int64(1) << level
	for ; f.size>>level&1 == 1; level++ {
		hash = tlog.NodeHash(f.edges[level], hash)
		if level+1 >= storedLevel {
			if err := keep(level+1, f.size>>(level+1), hash); err != nil {
				return err
			}
		}
	}
	f.edges[level] = hash
	f.size += leaves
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

// subtrees yields the level and number of each of the fewest whole subtrees that cover the positions [from, to).
func subtrees(from, to int64) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		for pos := from; pos < to; {
			level := min(bits.TrailingZeros64(uint64(pos)), bits.Len64(uint64(to-pos))-1)
			if !yield(level, pos>>level) {
				return
			}
			pos += 1 << level
		}
	}
}

func (c conn) storedHash(level int, n int64) (tlog.Hash, error) {
	stored, err := c.bytes(`SELECT hash FROM hashes WHERE n = ?`, tlog.StoredHashIndex(level, n))
	if err != nil {
		return tlog.Hash{}, err
	}
	if len(stored) != tlog.HashSize {
		return tlog.Hash{}, damaged(n<<level, "a hash above it is missing")
	}
	return tlog.Hash(stored), nil
}

func (c conn) putMarks(group int64, leaves []tlog.Hash) error {
	marks := make([]byte, 0, markSize*len(leaves))
	for _, leaf := range leaves {
		marks = append(marks, leaf[:markSize]...)
	}
	return c.exec(`INSERT OR REPLACE INTO marks VALUES (?, ?)`, group, marks)
}
