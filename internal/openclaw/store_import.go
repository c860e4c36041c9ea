package openclaw

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

// Parsed is a chunk with its entries decoded.
type Parsed struct {
	*Chunk
	recall  *entry
	entries []*entry // nil for a line with a fault
}

// Parse does the part of the work that needs no correlator. It uses up the data of c's lines.
func (c *Chunk) Parse() Parsed {
	p := Parsed{Chunk: c, entries: make([]*entry, len(c.Lines))}
	if c.Recall != nil {
		p.recall, _ = parseEntry(c.Recall) // it was parsed before
	}
	for i := range c.Lines {
		line := &c.Lines[i]
		if line.Fault.Reason != "" {
			continue
		}
		var err error
		if p.entries[i], err = parseEntry(line.Data); err != nil {
			line.Fault = Fault{gapCorrupt, err.Error()}
		}
		line.Data = nil
	}
	c.Release()
	return p
}

// Latest returns the time of the newest message or run in p, or zero.
func (p Parsed) Latest() (latest event.Time) {
	for _, e := range p.entries {
		if e != nil && e.Message != nil {
			latest = max(latest, event.Time(e.Time))
		}
	}
	if p.Rows != nil {
		for i := range p.Rows.Runs {
			latest = max(latest, p.Rows.Runs[i].Started, p.Rows.Runs[i].Ended)
		}
	}
	return latest
}

// Importer passes the chunks of one pass to the correlator.
type Importer struct {
	// Changed holds the cursors that it has saved, with nil for those that it has deleted.
	Changed map[Place]*Cursor

	hints      *Hints
	transcript transcript
	named      runSet // by a row of the shared database
}

// Apply records a chunk, and saves its place's cursor with it.
func (im *Importer) Apply(c *correlate.Correlator, p Parsed) {
	if im.Changed == nil {
		im.Changed = map[Place]*Cursor{}
	}
	place := p.Place.key()
	if p.Gone || p.Restart {
		c.Rewind(place)
	}
	if p.Gone {
		c.Delete(CursorPrefix + place)
		im.Changed[p.Place] = nil
		return
	}
	cursor := correlate.Edit[Cursor](c, CursorPrefix+place)
	if failure := p.Position.Failure; failure.Reason != "" && failure != cursor.Failure {
		name := filepath.Join(p.Place.Store, p.Place.Name)
		c.Emit(gapEvent(event.Now(), failure, name, name))
	}
	if p.Restart {
		*cursor = Cursor{}
	}
	cursor.Position = p.Position
	if p.Rows != nil {
		cursor.Entries += p.Count()
		im.named.add(p.Rows.Asking...)
		applyRows(c, p.Rows, cursor)
	}
	if p.Hints != nil {
		im.resume(p, cursor)
	}
	if im.transcript.place == place && cursor.Failure.Reason == "" {
		im.applyLines(c, p, cursor)
	}
	im.Changed[p.Place] = new(*cursor)
}

func (im *Importer) resume(p Parsed, cursor *Cursor) {
	hints, t := p.Hints, &im.transcript
	im.hints = hints
	*t = transcript{place: p.Place.key(), key: text(cursor.Key), header: cursor.Header, chats: hints.Chats, afterGap: cursor.Bad.Count > 0}
	for _, span := range hints.Runs {
		im.named.add(span.Run)
	}
	t.awaitsRows = func(run string, at event.Time) bool { return at >= hints.KeepRunsFrom || im.named.mayHave(run) }
	t.header.Session = cmp.Or(t.header.Session, text(cursor.Session))
	if parseKey(cursor.Key) == nil {
		t.agent = text(hints.Agent)
	}
	t.runsUpTo = func(session string, at event.Time) []Span {
		if session != p.Position.Session {
			return nil
		}
		n, _ := slices.BinarySearchFunc(hints.Runs, at+1, func(s Span, t event.Time) int { return cmp.Compare(s.Started, t) })
		return hints.Runs[:n]
	}
	if p.Restart && startsWithCopies(p.entries) {
		t.copiedFrom = text(cmp.Or(hints.Previous, cursor.Session))
	}
	if p.recall != nil {
		t.recall(p.recall)
		for _, id := range cursor.Answered {
			t.takeCall(id, "")
		}
	}
}

// startsWithCopies reports whether a model answered before the session began. A rewind makes such
// a session, without naming the one that it copied. A session's own first prompt may precede it too.
func startsWithCopies(entries []*entry) bool {
	reply := slices.IndexFunc(entries, func(e *entry) bool { return e != nil && e.Message != nil && e.Message.isModelCall() })
	return reply > 0 && entries[0] != nil && entries[0].Type == "session" && entries[reply].Time != 0 && entries[reply].Time < entries[0].Time
}

func (im *Importer) applyLines(c *correlate.Correlator, p Parsed, cursor *Cursor) {
	t := &im.transcript
	t.own = nil
	for i, e := range p.entries {
		line := &p.Lines[i]
		if line.Number != cursor.Bad.Last || cursor.Bad.Count == 0 { // else it was torn, and has been counted
			cursor.Entries++
		}
		if e != nil {
			cursor.Latest = max(cursor.Latest, event.Time(e.Time))
			if err := t.apply(c, e); errors.Is(err, errUnknownEntry) {
				cursor.Unknown++
			} else if err != nil {
				line.Fault = Fault{gapNotUnderstood, err.Error()}
			}
			cursor.follow(e, line.At, len(t.calls) > 0)
		}
		t.afterGap = t.afterGap || e == nil
		im.noteFault(c, line, cursor)
	}
	if cursor.Header = t.header; !cursor.isTranscript() || !p.Whole {
		return
	}
	s := t.session(c, t.header.Started)
	if s.Whole(); p.Retired.At != 0 {
		e := event.New(event.SessionEnded, p.Retired.At)
		if e.Derive(event.RecoveryArchiveName, event.ConfidenceHigh); p.Retired.Deleted {
			e.Raw.EndReason = "deleted"
		}
		s.End(e, correlate.Retired)
	}
}

// noteFault records a line's fault. Neighbours with the same reason make one gap.
func (im *Importer) noteFault(c *correlate.Correlator, line *Line, cursor *Cursor) {
	bad := &cursor.Bad
	switch {
	case line.Fault.Reason == "":
		*bad = badLines{}
		return
	case bad.Reason != line.Fault.Reason:
		*bad = badLines{Fault: line.Fault, First: line.Number}
	case bad.Last == line.Number:
		return // a torn line, read again
	}
	bad.Last, bad.Count, cursor.Gaps = line.Number, bad.Count+1, cursor.Gaps+1
	number := strconv.FormatInt(bad.First, 10)
	at := cmp.Or(cursor.Latest, im.hints.Modified, event.Now())
	e := gapEvent(at, bad.Fault, im.hints.Name+number, cursor.Session+"\n"+number)
	e.Health.Count, e.Session.ID = new(bad.Count), cursor.Session
	c.Emit(e)
}

// gapEvent gives a gap the same id whenever what identifies it is read.
func gapEvent(at event.Time, fault Fault, place, identity string) *event.Event {
	e := event.New(event.Gap, at)
	e.Info.ID, e.Evidence.Sources, e.Severity = event.NewID(0, "poll", fault.Reason, identity), event.Poll, event.SeverityHigh
	e.Health = &event.Health{Component: "poll", Reason: fault.Reason, Place: place}
	e.Message = fmt.Sprintf("%s was not recorded in full: %s", place, fault.Detail)
	return e
}
