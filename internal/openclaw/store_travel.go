package openclaw

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The bounds on a chunk that travels between accounts.
const (
	// MaxChunkLines is more entries than a reader puts in one chunk.
	MaxChunkLines = ChunkSize / 128
	maxDescriptor = 4 << 10 // a path, an id or the like
	maxDatabases  = 1024
	// never stands for any later time, which JSON could not carry.
	never = event.ValidUntil
)

var faultReasons = []string{"", gapUnreadable, gapUnknownLayout, gapCorrupt, gapTooLong, gapNotUnderstood}

// TooLarge is the fault of something that is past a limit, which why names.
func TooLarge(why error) Fault { return Fault{gapTooLong, why.Error()} }

// Clip brings all that describes c's entries within what a reader could have found. It changes
// nothing that c shares with other chunks.
func (c *Chunk) Clip() {
	at := &c.Position
	at.Databases = slices.Clone(at.Databases[:min(len(at.Databases), maxDatabases)])
	for i := range at.Databases {
		clip(&at.Databases[i])
	}
	clip(&c.Place.Store, &c.Place.Name, &at.Stamp, &at.Check, &at.Session, &at.Key, &at.Kind, &at.Version)
	clipTimes(&at.Checked, &at.Since, &c.Retired.At)
	at.Failure.clip()
	for i := range c.Lines {
		c.Lines[i].Fault.clip()
	}
	if c.Hints != nil {
		h := *c.Hints
		h.Runs, h.KeepRunsFrom = slices.Clone(h.Runs), min(max(h.KeepRunsFrom, 0), never)
		clip(&h.Name, &h.Agent, &h.Previous)
		clipTimes(&h.Modified)
		for i := range h.Runs {
			clip(&h.Runs[i].Run)
			clipTimes(&h.Runs[i].Started, &h.Runs[i].Ended)
		}
		h.Chats = maps.Clone(h.Chats)
		for ref, chat := range h.Chats {
			clip(&chat.ID, &chat.Type)
			h.Chats[ref] = event.Chat{ID: chat.ID, Type: chat.Type}
		}
		c.Hints = &h
	}
	if c.Rows != nil {
		c.Rows.clip()
	}
}

func (r *Rows) clip() {
	for i := range r.Asking {
		clip(&r.Asking[i])
	}
	r.Approvals = slices.DeleteFunc(r.Approvals, func(row ApprovalRow) bool { return !row.Created.Valid() })
	r.Subagents = slices.DeleteFunc(r.Subagents, func(row SubagentRow) bool { return !row.Created.Valid() })
	for i := range r.Approvals {
		row := &r.Approvals[i]
		clip(&row.ID, &row.Run, &row.Call)
		clipTimes(&row.Resolved)
	}
	for i := range r.Subagents {
		row := &r.Subagents[i]
		clip(&row.Run, &row.Key)
		clipTimes(&row.Ended)
	}
	for i := range r.Runs {
		run := &r.Runs[i]
		clip(&run.ID, &run.Ref.ID, &run.Ref.Key, &run.Ref.Agent)
		if clipTimes(&run.Started, &run.Ended); run.Ended == 0 {
			run.Calls = nil
		}
		run.Outcome = auditOutcome(run.Outcome)
		for j := range run.Calls {
			call := &run.Calls[j]
			clip(&call.Hash, &call.Tool)
			clipTimes(&call.At)
			call.At, call.Outcome = cmp.Or(call.At, run.Ended), auditOutcome(call.Outcome)
		}
	}
}

func auditOutcome(o event.Outcome) event.Outcome {
	if o == "" {
		return o
	}
	return cmp.Or(auditOutcomes[string(o)], event.OutcomeUnknown)
}

func (f *Fault) clip() {
	if clip(&f.Detail); !slices.Contains(faultReasons, f.Reason) {
		f.Reason = gapCorrupt
	}
}

func clip(texts ...*string) {
	for _, s := range texts {
		if len(*s) > maxDescriptor {
			*s = strings.Clone((*s)[:maxDescriptor])
		}
	}
}

func clipTimes(times ...*event.Time) {
	for _, t := range times {
		if !t.Valid() {
			*t = 0
		}
	}
}

// Smaller returns the chunks to send in place of c, which is too large even without its entries.
// Rows, which are of one kind, are shared out, and hints thinned. What is left becomes a gap, for the reason why.
func (c *Chunk) Smaller(why error) []*Chunk {
	first, second := *c, *c
	switch h := c.Hints; {
	case c.Rows.count() > 1:
		first.Rows, second.Rows = new(Rows), new(Rows)
		first.Rows.Asking, second.Rows.Asking = halves(c.Rows.Asking)
		first.Rows.Approvals, second.Rows.Approvals = halves(c.Rows.Approvals)
		first.Rows.Subagents, second.Rows.Subagents = halves(c.Rows.Subagents)
		first.Rows.Runs, second.Rows.Runs = halves(c.Rows.Runs)
		return []*Chunk{&first, &second}
	case h != nil && len(h.Runs)+len(h.Chats) > 0:
		if first.Hints = new(*h); len(h.Chats) > len(h.Runs) {
			first.Hints.Chats = nil
		} else {
			first.Hints.Runs = h.Runs[(len(h.Runs)+1)/2:]
		}
	default:
		first = Chunk{Place: c.Place, Position: c.Position}
		first.Position.Databases, first.Position.Failure = nil, TooLarge(why)
	}
	return []*Chunk{&first}
}

func halves[T any](list []T) (first, second []T) { return list[:len(list)/2], list[len(list)/2:] }

// Size estimates the memory that the cursor of place takes. That of nil is none.
func (c *Cursor) Size(place Place) int {
	if c == nil {
		return 0
	}
	n := 400
	for _, s := range slices.Concat(c.Databases, c.Answered, []string{place.Store, place.Name, c.Stamp, c.Check, c.Session, c.Key,
		c.Kind, c.Version, c.Failure.Detail, c.Bad.Detail, string(c.Header.Session), string(c.Header.Parent)}) {
		n += 16 + len(s)
	}
	return n
}
