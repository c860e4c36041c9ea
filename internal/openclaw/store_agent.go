package openclaw

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// lastWithoutTranscripts is the layout of OpenClaw 2026.7's agent database, which holds no sessions.
const lastWithoutTranscripts = 1

var rowDecoder = sync.OnceValue(func() *zstd.Decoder {
	dec, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxLine)) // constant options cannot fail
	return dec
})

// An agentDatabase holds the transcripts of one agent or of several.
type agentDatabase struct {
	*pass
	*database
	store   string
	entries string // the columns of one
	exists  map[string]bool
	packed  []byte // the compressed row at hand
}

type storedSession struct {
	id, key, generation string
	previous            string
	created             event.Time
	next                int64 // behind its last row
}

func (p *pass) readAgentDatabase(path string) {
	for name := range p.cursors[path] {
		if archive, is := strings.CutPrefix(name, archivePlace); is {
			p.archived[archive] = true
		}
	}
	at := p.cursors[path][""].Position
	at.Kind = KindDatabase
	files, err := statDatabase(path)
	if errors.Is(err, fs.ErrNotExist) {
		p.forget(path, nil)
		return
	}
	if err == nil && files.stamp() != at.Stamp && p.stopped == nil {
		a := agentDatabase{pass: p, store: path, exists: map[string]bool{}}
		if a.database, err = openDatabase(files); err == nil {
			defer a.conn.Close()
			at.Stamp = p.settledStamp(files)
			err = a.read(&at)
		}
	}
	p.finish(path, at, err)
}

func (a *agentDatabase) read(at *Position) (err error) {
	if a.entries, err = a.columns("transcript_events", "seq event_json event_zstd? session_id"); err != nil {
		return err
	}
	if a.entries == "" {
		return a.mayLack("transcript_events", lastWithoutTranscripts)
	}
	if at.Version, err = a.version(); err != nil {
		return err
	}
	sessions, err := a.sessions()
	if err != nil {
		return err
	}
	archives, unlisted := a.archives(at)
	var failed error
	for _, t := range parentsFirst(slices.Concat(sessions, archives)) {
		if a.stopped != nil || errors.Is(failed, errMoved) {
			return failed
		}
		failed = cmp.Or(t.read(), failed)
	}
	if err = cmp.Or(failed, unlisted); err == nil {
		a.forget(a.store, a.exists)
	}
	return err
}

// A storedTranscript is a session's rows, or an archive.
type storedTranscript struct {
	key  string
	read func() error
}

// parentsFirst spares the subagents' events an amendment, as they can then have their sender at once.
func parentsFirst(all []storedTranscript) []storedTranscript {
	var ranked [2][]storedTranscript
	for _, t := range all {
		if isSubagent(t.key) {
			ranked[1] = append(ranked[1], t)
		} else {
			ranked[0] = append(ranked[0], t)
		}
	}
	return slices.Concat(ranked[:]...)
}

// sessions lists those that have rows, oldest first, and notes all their keys and chats.
func (a *agentDatabase) sessions() (transcripts []storedTranscript, err error) {
	var sessions []storedSession
	generations, windows := map[string]string{}, map[string]storedSession{}
	err = cmp.Or(
		a.selectFrom("transcript_rewrite_watermarks", "session_id generation", "", func(s *sqlite.Stmt) error {
			generations[s.ColumnText(0)] = s.ColumnText(1)
			return nil
		}),
		a.selectFrom("session_windows", "session_id session_key created_at? previous_session_id?", "", func(s *sqlite.Stmt) error {
			id, key := s.ColumnText(0), s.ColumnText(1)
			a.keys[id], windows[id] = key, storedSession{key: key, created: event.Time(s.ColumnInt64(2)), previous: s.ColumnText(3)}
			return nil
		}),
		// This hops from session to session in the index, where GROUP BY would visit every row.
		a.each(`WITH RECURSIVE ids(id) AS (SELECT min(session_id) FROM transcript_events UNION ALL
				SELECT (SELECT min(session_id) FROM transcript_events WHERE session_id > id) FROM ids WHERE id IS NOT NULL)
			SELECT id, (SELECT max(seq) FROM transcript_events WHERE session_id = id) FROM ids WHERE id IS NOT NULL`,
			func(s *sqlite.Stmt) error {
				id := s.ColumnText(0)
				session := windows[id]
				session.id, session.generation, session.next = id, generations[id], s.ColumnInt64(1)+1
				sessions = append(sessions, session)
				return nil
			}),
		a.selectFrom("conversations", "conversation_id kind? peer_id?", "", func(s *sqlite.Stmt) error {
			a.chats[s.ColumnText(0)] = event.Chat{Type: s.ColumnText(1), ID: chatID("", text(s.ColumnText(2)))}
			return nil
		}),
	)
	slices.SortStableFunc(sessions, func(a, b storedSession) int { return cmp.Compare(a.created, b.created) })
	for _, s := range sessions {
		transcripts = append(transcripts, storedTranscript{s.key, func() error { return a.readSession(s) }})
	}
	return transcripts, err
}

func (a *agentDatabase) readSession(s storedSession) error {
	a.exists[s.id] = true
	saved := a.cursors[a.store][s.id]
	at := Position{Check: s.generation, Session: s.id, Key: s.key}
	if saved.Check == s.generation && saved.Next <= s.next {
		at.Next = saved.Next
	}
	place := Place{a.store, s.id}
	c := &Chunk{Place: place, Restart: at.Next == 0, Hints: a.hints(a.store+", session "+s.id+", row ", s.id, "")}
	c.Hints.Modified, c.Hints.Previous = s.created, s.previous
	if at.Next > 0 && at.Next < s.next && saved.Open > 0 {
		declaring, err := a.rows(c, s.id, saved.Open, saved.Open+1)
		if err != nil {
			return err
		} else if len(declaring) > 0 {
			c.Recall = declaring[0].Data
		}
	}
	for ; at.Next < s.next; c = (&Chunk{Place: place}) {
		var err error
		if c.Lines, err = a.rows(c, s.id, at.Next, s.next); err != nil {
			return err
		} else if len(c.Lines) == 0 {
			return errMoved // to an archive
		}
		at.Next = c.Lines[len(c.Lines)-1].At + 1
		if c.Position, c.Whole = at, at.Next == s.next; !a.send(c) {
			break
		}
	}
	return nil
}

// rows returns a chunk's worth of a session's entries, held by c.
func (a *agentDatabase) rows(c *Chunk, session string, from, to int64) (lines []Line, err error) {
	size := 0
	err = a.each(`SELECT `+a.entries+` FROM transcript_events WHERE session_id = ? AND seq >= ? AND seq < ? ORDER BY seq`,
		func(s *sqlite.Stmt) error {
			line := a.entryOf(c, s)
			if lines, size = append(lines, line), size+max(len(line.Data), 256); size >= ChunkSize {
				return errPageFull
			}
			return nil
		}, session, from, to)
	return lines, err
}

func (a *agentDatabase) entryOf(c *Chunk, s *sqlite.Stmt) Line {
	line := Line{At: s.ColumnInt64(0), Number: s.ColumnInt64(0)}
	switch {
	case s.ColumnLen(1) > maxLine:
		line.Fault = faultTooLong
	case !s.ColumnIsNull(1):
		line.Data = c.hold(func(b []byte) []byte { return appendColumn(b, s, 1) })
	default:
		var err error
		a.packed = appendColumn(a.packed[:0], s, 2)
		line.Data = c.hold(func(b []byte) []byte {
			b, err = rowDecoder().DecodeAll(a.packed, b)
			return b
		})
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			line.Data, line.Fault = nil, faultTooLong
		} else if err != nil || len(line.Data) == 0 {
			line.Data, line.Fault = nil, Fault{gapCorrupt, "it cannot be decompressed"}
		}
	}
	return line
}
