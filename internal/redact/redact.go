// Package redact decides what is kept of an event's text. It applies the
// content mode, masks secrets and enforces the size limits, and does no I/O.
//
// [Redactor.Apply] takes an event apart into pieces, one for each string. A
// scanner passes over each piece once, and stops only where three bytes could
// begin a trigger: a token's prefix, a word such as "password", a URL or a
// flag. What it finds in one piece is then masked in all the others.
package redact

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"sync"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Mask stands in place of a secret.
const Mask = "[REDACTED]"

// String masks the secrets in s. With none, it returns s and allocates nothing.
func String(s string) string {
	p := piece{text: s}
	if p.scan(); len(p.spans) == 0 {
		return s
	}
	secrets := secretsOf([]piece{p})
	p.findCopies(secrets)
	return p.masked()
}

// Redactor applies one set of settings. It is safe for concurrent use.
type Redactor struct {
	settings Settings
	workers  sync.Pool
}

// New returns a Redactor whose content hashes are keyed with hashKey.
func New(s Settings, hashKey []byte) *Redactor {
	s.Overrides, hashKey = slices.Clone(s.Overrides), slices.Clone(hashKey)
	return &Redactor{s, sync.Pool{New: func() any { return &worker{mac: hmac.New(sha256.New, hashKey)} }}}
}

// worker holds the memory that one call of Apply needs.
type worker struct {
	mac    hash.Hash
	buffer [4096]byte
	pieces []piece
}

// Apply leaves in e only what its content mode allows. It replaces the slices
// and pointers in e rather than write through them. An event that has been
// through Apply keeps its hash and byte count.
func (r *Redactor) Apply(e *event.Event) {
	w, _ := r.workers.Get().(*worker)
	text := e.Text()
	size := text.Len()
	if size > 0 && e.Content.Bytes == 0 {
		e.Content.Hash, e.Content.Bytes = w.hashMain(&text, e.IsPatch()), size
	}
	unshare(e)
	if r.settings.keepsText(e) {
		masked := w.mask(e, false)
		if size > 0 {
			e.Content.Retention, e.Content.Redacted = event.Redacted, e.Content.Redacted || masked
		}
	} else {
		if size > 0 || hasPath(e) {
			e.Content.Retention, e.Content.Redacted = event.Metadata, false
		}
		e.DropContent()
		w.mask(e, true)
	}
	r.workers.Put(w)
}

// hashMain hashes the text that stands for an event.
func (w *worker) hashMain(t *event.Text, patch bool) string {
	if main := cmp.Or(t.Prompt, event.Output{Messages: t.Messages}.Text(), t.Command, t.Diff); main != "" {
		return hashOf(w, main)
	}
	if len(t.Arguments) > 0 {
		return hashOf(w, t.Arguments)
	}
	if patch && t.Output != "" && t.Result == "" && t.Error == "" {
		return "" // the command line, which another record holds, keeps the hash
	}
	if other := cmp.Or(t.Output, t.Result, t.Error); other != "" {
		return hashOf(w, other)
	}
	return hashOf(w, t.Raw)
}

// hashOf returns 128 bits of the keyed hash of s, or nothing for no text.
func hashOf[T ~string | ~[]byte](w *worker, s T) string {
	if len(s) == 0 {
		return ""
	}
	w.mac.Reset()
	for len(s) > 0 {
		n := copy(w.buffer[:], s)
		w.mac.Write(w.buffer[:n])
		s = s[n:]
	}
	sum := w.mac.Sum(w.buffer[:0])
	return string(hex.AppendEncode(sum[len(sum):], sum[:16]))
}

// mask masks and cuts every string of e, and reports whether it found a secret.
func (w *worker) mask(e *event.Event, metadata bool) bool {
	eachString(e, func(r role, field *string) {
		if metadata && !r.isPlain(*field) {
			*field = "hash:" + hashOf(w, *field)
		}
		w.pieces = append(w.pieces, piece{text: *field, field: field, role: r})
	})
	call := &e.GenAI.Tool.Call
	fields := len(w.pieces)
	w.pieces = appendJSON(w.pieces, call.Arguments)
	arguments := len(w.pieces)
	w.pieces = appendJSON(w.pieces, e.Raw.OpenClaw)

	found := false
	for i := range w.pieces {
		w.pieces[i].scan()
		found = found || len(w.pieces[i].spans) > 0
	}
	var secrets *secretSet
	if found {
		secrets = secretsOf(w.pieces)
	}
	for i := range w.pieces {
		p := &w.pieces[i]
		if found {
			p.findCopies(secrets)
			p.set(p.masked())
		}
		e.Truncated = p.cut(p.role.limit()) || e.Truncated
	}
	call.Arguments = rewriteJSON(call.Arguments, w.pieces[fields:arguments])
	e.Raw.OpenClaw = rewriteJSON(e.Raw.OpenClaw, w.pieces[arguments:])
	if mayExceedLimit(e, w.pieces[:fields]) {
		fit(e)
	}

	clear(w.pieces)
	if w.pieces = w.pieces[:0]; cap(w.pieces) > 4096 {
		w.pieces = nil
	}
	return found
}
