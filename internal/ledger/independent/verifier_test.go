// Package independent holds a second verifier, which follows docs/ledger.md and
// shares no code with clawtrail, to show that the page is enough.
package independent

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

const fixture = "../testdata/format1"

func sum(parts ...[]byte) []byte {
	hash := sha256.Sum256(slices.Concat(parts...))
	return hash[:]
}

type checkpoint struct {
	size int
	root []byte
}

func openCheckpoint(text, publicKey string) (c checkpoint, err error) {
	key := strings.SplitN(strings.TrimSpace(publicKey), "+", 3)
	public, _ := base64.StdEncoding.DecodeString(key[2])
	signed, line, _ := strings.Cut(text, "\n\n")
	signature, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(strings.TrimPrefix(line, "— "+key[0]+" ")))
	lines := strings.Split(signed, "\n")
	if len(signature) < 4 || !ed25519.Verify(public[1:], []byte(signed+"\n"), signature[4:]) || lines[0] != key[0] {
		return c, errors.New("bad signature")
	}
	if c.size, err = strconv.Atoi(lines[1]); err == nil {
		c.root, err = base64.StdEncoding.DecodeString(lines[2])
	}
	return c, err
}

type header struct {
	Event    json.RawMessage
	Amends   []int
	Confirms struct{ Records []int }
	Erases   [][2]int
}

type ledger struct {
	size            int
	leaves, hashes  map[int][]byte // by record, and by n
	folded          [][2]int
	erased, allowed map[int]bool
	current         map[int]bool
}

func (l *ledger) addBlock(first, count, form int, data []byte) (err error) {
	if first != l.size {
		return errors.New("a hole")
	}
	switch form {
	case 1:
		dec, _ := zstd.NewReader(nil)
		defer dec.Close()
		data, err = dec.DecodeAll(data, nil)
	case 2:
		for l.folded = append(l.folded, [2]int{first, first + count}); l.size < first+count; l.size++ {
			l.erased[l.size+1] = true
		}
	}
	for err == nil && len(data) > 0 {
		var parts, digests [2][]byte
		var erased [2]bool
		for i := range parts {
			n, width := binary.Uvarint(data)
			parts[i], data, erased[i] = data[width:][:n/2], data[width:][n/2:], n%2 == 1
			if digests[i] = parts[i]; !erased[i] {
				digests[i] = sum(parts[i])
			}
		}
		l.size++
		switch l.leaves[l.size] = sum([]byte{0}, digests[0], digests[1]); {
		case len(parts[1]) > 0 && erased[0] != erased[1]:
			err = errors.New("half erased")
		case erased[0]:
			l.erased[l.size] = true
		default:
			err = l.addHeader(parts[0][16:])
		}
	}
	if err == nil && l.size != first+count {
		err = errors.New("a wrong count")
	}
	return err
}

func (l *ledger) addHeader(data []byte) error {
	var h header
	if err := json.Unmarshal(data, &h); err != nil {
		return err
	}
	named := slices.Concat(h.Amends, h.Confirms.Records)
	for _, r := range h.Erases {
		for n := r[0]; n <= r[1]; n++ {
			l.allowed[n], named = true, append(named, n)
		}
	}
	if slices.ContainsFunc(named, func(n int) bool { return n < 1 || n >= l.size }) {
		return errors.New("names a later record")
	}
	for _, n := range h.Amends {
		delete(l.current, n)
	}
	if h.Event != nil {
		l.current[l.size] = true
	}
	return nil
}

// split returns the largest power of two below n.
func split(n int) int { return 1 << (bits.Len(uint(n-1)) - 1) }

// root returns the hash of the records behind from, through last.
func (l *ledger) root(from, last int) []byte {
	n := last - from
	switch {
	case n == 0:
		return sum()
	case n&(n-1) == 0 && slices.ContainsFunc(l.folded, func(f [2]int) bool { return f[0] <= from && last <= f[1] }):
		return l.hashes[2*(last-1)-bits.OnesCount(uint(last-1))+bits.TrailingZeros(uint(n))]
	case n == 1:
		return l.leaves[last]
	}
	return sum([]byte{1}, l.root(from, from+split(n)), l.root(from+split(n), last))
}

// verifyLedger returns the number of current events.
func verifyLedger(db *sqlite.Conn, publicKey, kept string) (int, error) {
	l := ledger{leaves: map[int][]byte{}, hashes: map[int][]byte{}, erased: map[int]bool{}, allowed: map[int]bool{}, current: map[int]bool{}}
	each := func(query string, row func(*sqlite.Stmt) error) error {
		return sqlitex.Execute(db, query, &sqlitex.ExecOptions{ResultFunc: row})
	}
	var own string
	if err := errors.Join(
		each(`SELECT value FROM meta WHERE key = 'checkpoint'`, func(s *sqlite.Stmt) error { own = s.ColumnText(0); return nil }),
		each(`SELECT n, hash FROM hashes`, func(s *sqlite.Stmt) error { l.hashes[s.ColumnInt(0)] = []byte(s.ColumnText(1)); return nil }),
		each(`SELECT first, count, form, data FROM blocks ORDER BY first`, func(s *sqlite.Stmt) error {
			return l.addBlock(s.ColumnInt(0), s.ColumnInt(1), s.ColumnInt(2), []byte(s.ColumnText(3)))
		}),
	); err != nil {
		return 0, err
	}
	for i, text := range []string{own, kept} {
		c, err := openCheckpoint(text, publicKey)
		if err != nil || c.size > l.size || i == 0 && c.size != l.size || !bytes.Equal(l.root(0, c.size), c.root) {
			return 0, errors.Join(err, errors.New("a checkpoint does not fit"))
		}
	}
	if !maps.Equal(l.erased, l.allowed) {
		return 0, errors.New("erased without a record")
	}
	return len(l.current), nil
}

// climb returns the root of n leaves, of which the ith is leaf.
func climb(leaf []byte, i, n int, path [][]byte) []byte {
	if n == 1 && len(path) == 0 {
		return leaf
	} else if n == 1 || len(path) == 0 {
		return nil
	}
	k, below, sibling := split(n), path[:len(path)-1], path[len(path)-1]
	if i < k {
		return sum([]byte{1}, climb(leaf, i, k, below), sibling)
	}
	return sum([]byte{1}, sibling, climb(leaf, i-k, n-k, below))
}

func verifyBundle(bundle, publicKey string) error {
	lines := strings.Split(strings.TrimSpace(bundle), "\n")
	var head struct {
		Checkpoint string
		Records    int
	}
	if err := json.Unmarshal([]byte(lines[0]), &head); err != nil || head.Records != len(lines)-1 {
		return errors.Join(err, errors.New("a wrong count"))
	}
	c, err := openCheckpoint(head.Checkpoint, publicKey)
	for _, line := range lines[1:] {
		var r struct {
			Sequence     int
			Header, Body json.RawMessage
			HeaderSalt   []byte `json:"header_salt"`
			BodySalt     []byte `json:"body_salt"`
			Proof        [][]byte
		}
		err = errors.Join(err, json.Unmarshal([]byte(line), &r))
		leaf := sum([]byte{0}, sum(r.HeaderSalt, r.Header), sum(r.BodySalt, r.Body))
		if !bytes.Equal(climb(leaf, r.Sequence-1, c.size, r.Proof), c.root) {
			return errors.Join(err, fmt.Errorf("record %d is not in the tree", r.Sequence))
		}
	}
	return err
}

func read(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join(fixture, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestLedger(t *testing.T) {
	for change, passes := range map[string]bool{
		`SELECT 1`: true,
		`UPDATE blocks SET data = CAST(replace(data, 'echo', 'true') AS BLOB) WHERE form = 0`: false,
		`DELETE FROM blocks WHERE first = (SELECT max(first) FROM blocks)`:                    false,
		`UPDATE hashes SET hash = zeroblob(32)`:                                               false,
	} {
		path := filepath.Join(t.TempDir(), "ledger.db")
		err := os.WriteFile(path, []byte(read(t, "ledger.db")), 0o600)
		db, openErr := sqlite.OpenConn(path)
		if err = errors.Join(err, openErr, sqlitex.ExecuteTransient(db, change, nil)); err != nil {
			t.Fatal(err)
		}
		// It was given 60 events that were not pruned, and was pruned, erased twice and restored.
		if events, err := verifyLedger(db, read(t, "ledger.pub"), read(t, "checkpoint")); passes != (err == nil) || passes && events != 64 {
			t.Errorf("after %s: %d events, %v", change, events, err)
		}
		db.Close()
	}
}

func TestBundle(t *testing.T) {
	bundle, key := read(t, "events.bundle"), read(t, "ledger.pub")
	if err := verifyBundle(bundle, key); err != nil {
		t.Error(err)
	}
	if verifyBundle(strings.Replace(bundle, "echo", "true", 1), key) == nil {
		t.Error("a changed bundle passed")
	}
}
