package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	eraseSlice = 256  // events, to one turn
	bansSlice  = 2048 // to one record
	// MinSecret is the length below which a secret would be found in too much else.
	MinSecret = 6
)

// Erasure says what to erase.
type Erasure struct {
	Senders  []string `json:"senders,omitzero"`  // keys such as "telegram:1001", or ids on any channel
	Aliases  []string `json:"aliases,omitzero"`  // what else stands for these senders in a session key
	Sessions []string `json:"sessions,omitzero"` // ids or keys
	Secret   []byte   `json:"secret,omitzero"`
	DryRun   bool     `json:"dry_run,omitzero"`
}

// Erased says what was erased.
type Erased struct {
	Events int64 `json:"events"` // of which only a share of the totals is left
	Edited int64 `json:"edited"` // that stay, less a secret, an approver, a summary or an earlier version
	Lines  int64 `json:"lines"`  // that were cleared in the JSONL sinks' files and the capture
}

// Erase erases what it is asked to, and keeps it from being recorded again.
func (k Keeper) Erase(ctx context.Context, what Erasure) (done Erased, err error) {
	if what.Secret != nil && (len(what.Secret) < MinSecret || bytes.Contains([]byte(secretMask), what.Secret)) {
		return done, fmt.Errorf("a secret to erase must be at least %d bytes long, and no part of %s", MinSecret, secretMask)
	}
	var l *limiter
	if err := k.turn(ctx, func(w *Writer) error { l = newLimiter(w.keys.ownKey); return nil }); err != nil {
		return done, err
	}
	found, err := k.Reader.planErasure(ctx, l, what)
	for _, h := range found {
		if h.whole {
			done.Events++
		} else {
			done.Edited++
		}
	}
	if err != nil || what.DryRun {
		return done, err
	}
	err = k.transact(ctx, func(w *Writer) error {
		e := ownEvent(event.LedgerErased, event.Health{Reason: what.kind(), Count: new(done.Events + done.Edited)},
			fmt.Sprintf("a %s was erased from %d events", what.kind(), done.Events+done.Edited))
		return w.appendBans(e, Header{Limits: l.Limits})
	})
	if err != nil {
		return done, err
	}
	return done, k.Finish(ctx)
}

func (what *Erasure) kind() string {
	switch {
	case len(what.Senders) > 0:
		return "person"
	case len(what.Sessions) > 0:
		return "session"
	default:
		return "secret"
	}
}

// appendBans records e under h, and the bans that do not fit in that record behind it.
func (w *Writer) appendBans(e *event.Event, h Header) error {
	for rest := h.Limits.Bans; ; {
		n := min(len(rest), bansSlice)
		h.Limits.Bans, rest = rest[:n], rest[n:]
		if err := w.appendOwn(e, h); err != nil {
			return err
		}
		if len(rest) == 0 {
			break
		}
		e, h = ownEvent(event.LedgerErased, event.Health{Reason: "continued"}, "the erasure goes on"), Header{}
	}
	if err := w.owe(owesErasure); err != nil {
		return err
	}
	return w.owe(owesSweep)
}

// A plan widens an erasure to the runs, subagents and sessions that belong to its subject.
type plan struct {
	*limiter
	until  event.Time
	banned map[subject]bool
	more   []Ban
	spans  map[[2]string]Ban // by session and run
}

func (p *plan) ban(kind byte, name string) {
	if s := (subject{kind, name}); name != "" && !p.banned[s] {
		p.banned[s], p.more = true, append(p.more, Ban{Hash: p.hash(s), Until: p.until})
	}
}

// planErasure adds the bans for what to l, and returns the events that they concern.
func (r *Reader) planErasure(ctx context.Context, l *limiter, what Erasure) (found map[int64]hit, err error) {
	p := plan{limiter: l, until: event.Now(), banned: map[subject]bool{}, spans: map[[2]string]Ban{}}
	for _, alias := range what.Aliases {
		p.ban(anAlias, alias)
	}
	for _, key := range what.Senders {
		id := key[strings.Index(key, ":")+1:]
		p.ban(aSender, key)
		p.ban(aBareID, id)
		p.ban(aBareID, key)
	}
	for _, session := range what.Sessions {
		p.ban(aSession, session)
	}
	if what.Secret != nil {
		p.more = append(p.more, l.secretBans(what.Secret)...)
	}
	for first := true; len(p.more) > 0 && err == nil; first = false {
		l.add(latest, Limits{Bans: p.more})
		p.more = nil
		if found, err = r.concerned(ctx, l, p.widen); first {
			p.more = slices.AppendSeq(p.more, maps.Values(p.spans))
		}
	}
	return found, err
}

// widen takes in an event that the bans own.
func (p *plan) widen(e *event.Event) {
	if e.Subagent != nil {
		p.ban(aSession, e.Subagent.Key)
		p.ban(aRun, e.Subagent.Run)
	}
	key := e.GenAI.Conversation.ID
	if p.bansKey(e, nowhere) {
		p.ban(aSession, key)
	}
	if p.banned[subject{aSession, key}] || p.banned[subject{aSession, e.Session.ID}] || p.banned[subject{aSession, e.Session.ParentID}] {
		p.ban(aSession, e.Session.ID)
		p.ban(aLoose, e.Turn.ID)
		return
	}
	p.ban(aSummary, e.Session.ID)
	if e.Turn.ID != "" && p.namesBanned(&e.Sender, e.Time, nowhere) {
		p.ban(aRun, e.Turn.ID)
		turn := [2]string{e.Session.ID, e.Turn.ID}
		span, known := p.spans[turn]
		if !known {
			span = Ban{Hash: p.hash(subject{aSpan, e.Session.ID}), Since: e.Time}
		}
		span.Since, span.Until = min(span.Since, e.Time), max(span.Until, e.Time)
		p.spans[turn] = span
	}
}

// A hit is an event of which some version falls under a ban.
type hit struct {
	id    event.ID
	whole bool // its latest version does, as a whole
}

// concerned returns the hits of l by the position of their latest versions.
// It calls owned with each version that falls under l as a whole.
func (r *Reader) concerned(ctx context.Context, l *limiter, owned func(*event.Event)) (map[int64]hit, error) {
	hits := map[int64]hit{}
	suspect := func(rec record) bool { return l.holdsSecret(rec.header.json()) || l.holdsSecret(rec.body.json()) }
	return hits, r.conn.snapshot(func() error {
		return r.conn.replay(suspect, func(d *digested) error {
			e := d.Event
			if e == nil {
				return ctx.Err()
			}
			whole := l.owns(e, d.pos)
			concerned := whole
			if whole {
				owned(e)
			} else if d.withText || l.mentions(e, d.pos) {
				kept, err := l.scrub(e, d.pos)
				if concerned = kept != e; err != nil {
					return err
				}
			}
			for _, n := range d.Amends {
				_, earlier := hits[n-1]
				concerned = concerned || earlier
				delete(hits, n-1)
			}
			if concerned {
				hits[d.pos] = hit{e.Info.ID, whole}
			}
			return ctx.Err()
		})
	})
}

// enforce rewrites each event that falls under a ban of the ledger's, until it finds none.
func (k Keeper) enforce(ctx context.Context) error {
	due, err := k.Reader.conn.meta(owesErasure)
	if err != nil || due == nil {
		return err
	}
	var l *limiter
	if err := k.transact(ctx, func(w *Writer) error { l = w.limits.clone(); return nil }); err != nil {
		return err
	}
	for range 4 {
		found, err := k.Reader.concerned(ctx, l, func(*event.Event) {})
		if err != nil {
			return err
		} else if len(found) == 0 {
			return k.turn(ctx, func(w *Writer) error { return w.settle(owesErasure, due) })
		}
		var inOrder []event.ID
		for _, pos := range slices.Sorted(maps.Keys(found)) {
			inOrder = append(inOrder, found[pos].id)
		}
		for ids := range slices.Chunk(inOrder, eraseSlice) {
			if err := k.transact(ctx, func(w *Writer) error { return w.rewrite(ids) }); err != nil {
				return err
			}
		}
	}
	return errors.New("some records could not be erased, since the index does not list them: run 'clawtrail verify'")
}

// rewrite replaces all versions of each event by what may be kept of the latest.
func (w *Writer) rewrite(ids []event.ID) error {
	for _, id := range ids {
		rows, e, err := w.versions(id)
		if err == nil && e != nil {
			if e, err = w.limits.scrub(e, rows[0][colPos]); err == nil {
				err = w.supersede(rows, e, true)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
