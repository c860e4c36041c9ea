package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"path/filepath"
	"slices"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Verified describes a ledger that passed Verify.
type Verified struct {
	Ledger  string `json:"ledger"`
	Records int64  `json:"records"`
	Events  int64  `json:"events"`
	Removed int64  `json:"removed"` // records that were pruned or erased, as other records say
	Root    string `json:"root"`
	// IndexUnused says that the index is another release's, which is neither checked nor read.
	IndexUnused bool `json:"index_unused,omitzero"`
	// Witnessed is the number of records that the checkpoints kept elsewhere cover.
	Witnessed *int64 `json:"witnessed,omitzero"`
	// Unchecked counts those checkpoints that end among records which were pruned for size.
	Unchecked int `json:"unchecked,omitzero"`
	// Replacements says when and why this ledger took the place of another.
	Replacements []string `json:"replacements,omitzero"`
}

// PublicKey returns the key that lies beside the ledger.
func (r *Reader) PublicKey() (note.Verifier, error) {
	return ReadPublicKey(filepath.Join(r.dir, PublicKeyName))
}

// Verify checks every record against the signed tree, and the index and totals
// against the records. With checkpoints that were kept elsewhere, it also
// checks that the ledger still starts with what each covered. A nil key means
// the one beside the ledger. What it finds wrong is a *DamageError.
func (r *Reader) Verify(key note.Verifier, checkpoints ...[]byte) (result Verified, err error) {
	if key == nil {
		if key, err = r.PublicKey(); err != nil {
			return result, err
		}
	}
	v := newVerifier(r.conn)
	for _, checkpoint := range checkpoints {
		if checkpoint == nil {
			continue
		}
		witness, err := OpenCheckpoint(checkpoint, key)
		if err != nil {
			return result, fmt.Errorf("the checkpoint cannot be used: %w", err)
		}
		v.witnesses = append(v.witnesses, witness)
	}
	slices.SortFunc(v.witnesses, func(a, b tlog.Tree) int { return cmp.Compare(a.N, b.N) })
	err = r.conn.snapshot(func() error {
		indexed, err := r.conn.indexIsCurrent()
		if result.IndexUnused = !indexed; err == nil {
			err = r.conn.checkSchema(indexed)
		}
		if err != nil {
			return err
		}
		head, err := r.conn.head(key)
		if err != nil {
			return err
		}
		if err := v.checkRecords(head); err != nil {
			return err
		}
		result.Ledger, result.Records, result.Root = key.Name(), head.N, head.Hash.String()
		if result.Events = v.slots.listed(); !indexed {
			return nil
		}
		return v.checkIndex()
	})
	if isCorrupt(err) {
		err = damaged(nowhere, "the database file is damaged, after %d records could be read: %v", v.tree.size, err)
	}
	for _, erased := range v.erased {
		result.Removed += erased[1] - erased[0] + 1
	}
	result.Replacements, result.Witnessed, result.Unchecked = v.replacements, v.witnessed, v.unchecked
	return result, err
}

type verifier struct {
	conn  conn
	seed  maphash.Seed
	tree  frontier
	marks []byte // of the records still to come in this group

	witnesses []tlog.Tree // that lie ahead, by size
	witnessed *int64      // the size of the last that held
	unchecked int

	// Only the root proves anything. What is found on the way says where to look.
	suspect   error // the first record that differs from its mark or its stored hash
	wrong     error // the first that makes no sense
	unwitness error // why a witness does not hold

	slots            slots
	erased, answered []Range
	landmarks        landmarks
	replacements     []string
}

func newVerifier(c conn) *verifier {
	return &verifier{conn: c, seed: maphash.MakeSeed(), slots: slots{}}
}

// A slot is what the index should say of a record.
type slot struct {
	print   uint64 // zero if it should not list it
	back    int64  // how far before it its event's first version lies
	sources event.Source
}

// slots holds a slot for each position, and no memory for folded ones.
type slots map[int64]*[1024]slot

func (s slots) at(pos int64) *slot {
	page := s[pos/1024]
	if page == nil {
		page = new([1024]slot)
		s[pos/1024] = page
	}
	return &page[pos%1024]
}

func (v *verifier) checkRecords(head tlog.Tree) error {
	v.meetWitnesses() // of an empty ledger
	err := v.conn.replay(nil, v.visit)
	if _, damage := errors.AsType[*DamageError](err); err != nil && !damage {
		return err
	}
	switch size := v.tree.size; {
	case err != nil:
		return cmp.Or(v.suspect, v.wrong, err)
	case size != head.N:
		return cmp.Or(v.suspect, wrongSize(size, head))
	case v.tree.tree() != head:
		return cmp.Or(v.suspect, damaged(nowhere, "the records do not match the signed checkpoint, and their hashes were rewritten to hide which"))
	case v.suspect != nil:
		damage, _ := errors.AsType[*DamageError](v.suspect)
		return damaged(damage.Sequence-1, "it is intact, but a hash that is stored for it was changed")
	case len(v.witnesses) > 0:
		v.unwitness = damaged(size, "it is missing: the given checkpoint covers %d records, so the ledger was cut short or rolled back", v.witnesses[0].N)
	case v.unchecked > 0 && v.witnessed == nil && v.unwitness == nil:
		v.unwitness = errors.New("the given checkpoint cannot be checked: it ends among records which were pruned for size; give a later one")
	}
	return cmp.Or(v.wrong, v.checkErasures(), v.unwitness)
}

func (v *verifier) visit(d *digested) (err error) {
	if d.folded > 0 {
		return v.visitFolded(d.pos, d.pos+d.folded)
	}
	if d.pos%groupSize == 0 {
		if v.marks, err = v.conn.bytes(`SELECT marks FROM marks WHERE n = ?`, d.pos/groupSize); err != nil {
			return err
		}
	}
	if v.suspect == nil && !bytes.HasPrefix(v.marks, d.leaf[:markSize]) {
		v.suspect = damaged(d.pos, "it is not what was written there: it was changed, removed or moved, or another was put in its place")
	}
	v.marks = v.marks[min(markSize, len(v.marks)):]
	if d.erased {
		v.erased = appendRange(v.erased, Range{d.pos + 1, d.pos + 1})
	}
	v.wrong = cmp.Or(v.wrong, d.malformed, v.interpret(d))
	return v.grow(0, d.leaf)
}

func (v *verifier) visitFolded(from, to int64) error {
	v.erased = appendRange(v.erased, Range{from + 1, to})
	for level, n := range subtrees(from, to) {
		hash, err := v.conn.storedHash(level, n)
		if err != nil {
			return err
		}
		if err := v.grow(level, hash); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) grow(level int, hash tlog.Hash) error {
	err := v.tree.add(level, hash, func(level int, n int64, hash tlog.Hash) error {
		stored, err := v.conn.bytes(`SELECT hash FROM hashes WHERE n = ?`, tlog.StoredHashIndex(level, n))
		if v.suspect == nil && !bytes.Equal(stored, hash[:]) {
			v.suspect = damaged(n<<level, "it, or one of the %d records behind it, does not match the tree", 1<<level-1)
		}
		return err
	})
	v.meetWitnesses()
	return err
}

// meetWitnesses checks those that the tree has reached. It passes one by where a folded subtree hides its end.
func (v *verifier) meetWitnesses() {
	for ; len(v.witnesses) > 0 && v.witnesses[0].N <= v.tree.size; v.witnesses = v.witnesses[1:] {
		switch witness := v.witnesses[0]; {
		case witness.N < v.tree.size:
			v.unchecked++
		case witness == v.tree.tree():
			v.witnessed = &witness.N
		default:
			v.unwitness = cmp.Or(v.unwitness, damaged(nowhere, "the first %d records are not those that the given checkpoint covers: the ledger was rebuilt", witness.N))
		}
	}
}

// interpret notes what d means for the index and for the records before it.
func (v *verifier) interpret(d *digested) error {
	for _, r := range d.Erases {
		if r[0] < 1 || r[0] > r[1] || r[1] > d.pos {
			return damaged(d.pos, "it erases records %d to %d, which are not before it", r[0], r[1])
		}
	}
	v.answered = append(v.answered, d.Erases...)
	v.landmarks.note(d.pos, &d.Header)
	switch {
	case d.erased:
		return nil
	case d.Confirms != nil:
		return d.eachEarlier(d.Confirms.Records, func(pos int64) { v.slots.at(pos).sources |= d.Confirms.Source })
	case d.Event == nil:
		return damaged(d.pos, "it holds nothing")
	case d.Replaces:
		v.replacements = append(v.replacements, fmt.Sprintf("%s: %s", d.Recorded, d.Event.Message))
	}
	own := v.slots.at(d.pos)
	own.print, own.sources = v.printOf(d.Event), d.Event.Evidence.Sources
	return d.eachEarlier(d.Amends, func(pos int64) {
		earlier := v.slots.at(pos)
		earlier.print, own.back = 0, max(own.back, d.pos-pos+earlier.back)
	})
}

// eachEarlier calls use with the position of each of the records that d names.
func (d *digested) eachEarlier(sequences []int64, use func(pos int64)) error {
	for _, n := range sequences {
		if n < 1 || n > d.pos {
			return damaged(d.pos, "it names record %d, which is not before it", n)
		}
		use(n - 1)
	}
	return nil
}

// checkErasures requires the erased records to be exactly those that other records answer for.
func (v *verifier) checkErasures() error {
	end := []Range{{maxRecords + 1, maxRecords + 1}}
	erased, answered := slices.Concat(v.erased, end), slices.Concat(JoinRanges(v.answered), end)
	for i := range min(len(erased), len(answered)) {
		switch e, a := erased[i], answered[i]; {
		case e[0] < a[0]:
			return damaged(e[0]-1, "it was erased, and no record says so")
		case a[0] < e[0]:
			return damaged(a[0]-1, "it was put back after it had been erased")
		case e[1] > a[1]:
			return damaged(a[1], "it was erased, and no record says so")
		case a[1] > e[1]:
			return damaged(e[1], "it was put back after it had been erased")
		}
	}
	return nil
}
