package ledger

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A bundle is a bundleHead on one line, and then a bundledRecord on each.
type bundleHead struct {
	Format     int    `json:"clawtrail_bundle"`
	Checkpoint string `json:"checkpoint"`
	Records    int64  `json:"records"`
}

type bundledRecord struct {
	Sequence   int64          `json:"sequence"`
	Header     jsontext.Value `json:"header"`
	Body       jsontext.Value `json:"body"`
	HeaderSalt []byte         `json:"header_salt"`
	BodySalt   []byte         `json:"body_salt"`
	Proof      [][]byte       `json:"proof"`
}

// Export writes the latest version of each event that matches q as a bundle,
// with the proofs that they are in the ledger. It returns their number.
func (r *Reader) Export(w io.Writer, q Query) (n int64, err error) {
	key, err := r.PublicKey()
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	err = r.conn.snapshot(func() error {
		checkpoint, err := r.Checkpoint()
		if err != nil {
			return err
		}
		head, err := r.conn.head(key)
		if err != nil {
			return err
		}
		var s bundler
		if err := s.load(r.conn, head); err != nil {
			return err
		}
		var positions []int64
		if err := r.eachPage(q, false, func(rows []row) error {
			for i := range rows {
				positions = append(positions, rows[i][colPos])
			}
			return nil
		}, nil); err != nil {
			return err
		}
		slices.Sort(positions)
		n = int64(len(positions))
		line, err := json.Marshal(bundleHead{FormatVersion, string(checkpoint), n})
		for err == nil {
			if _, err = out.Write(append(line, '\n')); err != nil || len(positions) == 0 {
				break
			}
			line, err = s.appendBundled(line[:0], positions[0], head)
			positions = positions[1:]
		}
		return err
	})
	return n, errors.Join(err, out.Flush())
}

// A bundler proves records in order.
type bundler struct {
	signedRecords
	proof  tlog.RecordProof
	proved int64 // the position whose proof that is
}

// prove returns the proof of r, which is valid until the next call. Within a whole group, only its lowest hashes differ.
func (s *bundler) prove(pos int64, r record, head tlog.Tree) (_ tlog.RecordProof, err error) {
	if n := pos / groupSize; s.proof != nil && n == s.proved/groupSize && n < head.N/groupSize {
		for level := 0; level < storedLevel && err == nil; level++ {
			s.proof[level], err = s.hash(level, pos>>level^1)
		}
	} else if s.proof, err = tlog.ProveRecord(head.N, pos, s); err == nil && tlog.CheckRecord(s.proof, head.N, head.Hash, pos, r.leaf()) != nil {
		err = damaged(pos, "a hash above it was changed")
	}
	s.proved = pos
	return s.proof, err
}

// appendBundled writes the line by hand, since the record's JSON must stay byte for byte as it was hashed.
func (s *bundler) appendBundled(b []byte, pos int64, head tlog.Tree) ([]byte, error) {
	r, err := s.at(pos)
	if err != nil {
		return nil, err
	} else if r.header.erased || r.body.erased {
		return nil, damaged(pos, "the index lists it, but it holds no event")
	}
	proof, err := s.prove(pos, r, head)
	if err != nil {
		return nil, err
	}
	quoted := func(data []byte) { b = append(base64.StdEncoding.AppendEncode(append(b, '"'), data), '"') }
	b = fmt.Appendf(b, `{"sequence":%d,"header":%s,"header_salt":`, pos+1, r.header.json())
	quoted(r.header.data[:saltSize])
	if len(r.body.data) > 0 {
		b = fmt.Appendf(b, `,"body":%s,"body_salt":`, r.body.json())
		quoted(r.body.data[:saltSize])
	}
	b = append(b, `,"proof":[`...)
	for i := range proof {
		if i > 0 {
			b = append(b, ',')
		}
		quoted(proof[i][:])
	}
	return append(b, "]}"...), nil
}

// Bundle describes a bundle that passed VerifyBundle.
type Bundle struct {
	Ledger  string `json:"ledger"`
	Events  int64  `json:"events"`
	Records int64  `json:"records"` // in the ledger, when it was made
	Root    string `json:"root"`
}

// VerifyBundle checks that each record of a bundle is in the ledger that key signs for.
func VerifyBundle(r io.Reader, key note.Verifier) (Bundle, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxBlockSize)
	var (
		head   bundleHead
		tree   tlog.Tree
		result = Bundle{Ledger: key.Name()}
		last   int64
		err    error
	)
	for number := 1; lines.Scan(); number++ {
		switch line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))); {
		case len(line) == 0:
		case head.Format == 0:
			if json.Unmarshal(line, &head, json.RejectUnknownMembers(true)) != nil || head.Format == 0 {
				return result, errors.New("it is not a bundle that 'clawtrail export' wrote")
			} else if head.Format != FormatVersion {
				return result, fmt.Errorf("it has format %d and this build reads format %d: upgrade clawtrail", head.Format, FormatVersion)
			}
			if tree, err = OpenCheckpoint([]byte(head.Checkpoint), key); err != nil {
				return result, fmt.Errorf("its checkpoint is not valid: %w", err)
			}
		default:
			if last, err = checkBundled(line, tree, last); err != nil {
				return result, fmt.Errorf("line %d: %w", number, err)
			}
			result.Events++
		}
	}
	switch {
	case lines.Err() != nil:
		return result, lines.Err()
	case head.Format == 0:
		return result, errors.New("it is empty")
	case result.Events != head.Records:
		return result, fmt.Errorf("it should hold %d events and holds %d", head.Records, result.Events)
	}
	result.Records, result.Root = tree.N, tree.Hash.String()
	return result, nil
}

// checkBundled returns the sequence number of the record on line, which must lie behind last.
func checkBundled(line []byte, tree tlog.Tree, last int64) (int64, error) {
	var b bundledRecord
	if err := json.Unmarshal(line, &b, json.RejectUnknownMembers(true), ownJSON); err != nil || hasRepeatedMember(line) {
		return 0, errors.New("it is not a record with its proof")
	}
	if b.Sequence <= last || b.Sequence > tree.N {
		return 0, fmt.Errorf("record %d is repeated, out of order or not covered by the checkpoint", b.Sequence)
	}
	sound := len(b.HeaderSalt) == saltSize && (len(b.BodySalt) == saltSize || len(b.BodySalt)+len(b.Body) == 0)
	var proof tlog.RecordProof
	for _, hash := range b.Proof {
		if sound = sound && len(hash) == tlog.HashSize; sound {
			proof = append(proof, tlog.Hash(hash))
		}
	}
	r := record{part{data: append(b.HeaderSalt, b.Header...)}, part{data: append(b.BodySalt, b.Body...)}}
	if !sound || tlog.CheckRecord(proof, tree.N, tree.Hash, b.Sequence-1, r.leaf()) != nil {
		return 0, damaged(b.Sequence-1, "it does not match the signed checkpoint")
	}
	return b.Sequence, nil
}

// hasRepeatedMember looks at the outer object alone, where a second member
// could show a reader what was not checked. Recorded text may repeat names.
func hasRepeatedMember(object []byte) bool {
	dec := jsontext.NewDecoder(bytes.NewBuffer(object), ownJSON)
	_, err := dec.ReadToken()
	var seen []string
	for err == nil && dec.PeekKind() == '"' {
		var name jsontext.Token
		if name, err = dec.ReadToken(); err != nil || slices.Contains(seen, name.String()) {
			return true
		}
		seen = append(seen, name.String())
		err = dec.SkipValue()
	}
	return err != nil
}
