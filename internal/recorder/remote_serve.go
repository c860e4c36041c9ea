package recorder

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

const (
	// SentStore starts the path of each store that the gateway's account sent, which keeps its cursors from all others.
	SentStore = "gateway:"
	// maxCursorsSize bounds those cursors, as in docs/protocol.md.
	maxCursorsSize = 64 << 20

	apartKey = "apart"
)

// ErrReadsItself is the answer to the stores from a recorder that runs under the gateway's account.
var ErrReadsItself = errors.New("this recorder reads OpenClaw's stores itself")

var errTooManyCursors = fmt.Errorf("the cursors of the gateway's transcripts would take more than %d MiB", maxCursorsSize>>20)

// Apart describes a recorder that runs under another account than its gateway. Its zero value is one that does not.
type Apart struct {
	Socket string `json:"socket"`
	UID    string `json:"uid"` // of the gateway's account
}

// listen listens for producers, and saves for whom.
func (r *Recorder) listen(ctx context.Context) (net.Listener, error) {
	feed := r.NewFeed()
	if err := errors.Join(feed.Do(func(c *correlate.Correlator) {
		if *correlate.Peek[Apart](c, apartKey) != r.Apart {
			*correlate.Edit[Apart](c, apartKey) = r.Apart
		}
	}), feed.Wait()); err != nil {
		return nil, fmt.Errorf("cannot write the ledger: %w", err)
	}
	if r.Apart == (Apart{}) {
		return home.Listen(ctx, r.Home.Ingest())
	}
	return home.ListenFor(ctx, r.Apart.Socket, r.Apart.UID)
}

// readApart returns how the ledger was last served.
func readApart(reader *ledger.Reader) (apart Apart, err error) {
	saved, err := reader.State(apartKey)
	if saved != nil {
		err = json.Unmarshal(saved, &apart)
	}
	return apart, err
}

// sentStores is what one pass of the gateway's account leaves for the next. Whoever has taken it from its channel may run a pass.
type sentStores struct {
	syncer
	size    int   // of the cursors
	version int64 // grows with each change to them
}

func newSentStores() chan *sentStores {
	turn := make(chan *sentStores, 1)
	turn <- new(sentStores)
	return turn
}

// A storeLink is a connection from the reader of the stores, who is not trusted.
type storeLink struct {
	*ingest
	in   lineReader
	out  *bufio.Writer
	seen int64 // the version of the cursors that the reader has
}

// takeStores serves passes until the connection ends.
func (in *ingest) takeStores(ctx context.Context, conn net.Conn, lines *bufio.Reader) error {
	if in.r.Apart == (Apart{}) {
		return ErrReadsItself
	}
	l := storeLink{ingest: in, in: lineReader{budget: in.budget, conn: conn, lines: lines}, out: bufio.NewWriter(conn)}
	err := l.ready()
	for err == nil {
		err = l.pass(ctx)
	}
	return err
}

func (l *storeLink) pass(ctx context.Context) error {
	f, _, release, err := l.in.nextFrame()
	if err != nil {
		return err
	}
	if release(); !f.Begin {
		return errors.New("a pass has not begun")
	}
	var s *sentStores
	select {
	case s = <-l.sent:
		defer func() { l.sent <- s }()
	case <-ctx.Done():
		return io.EOF
	}
	feed, start := l.r.NewFeed(), event.Now()
	if err := l.begin(s, feed.era); err != nil {
		return err
	}
	changed := map[openclaw.Place]*openclaw.Cursor{}
	end, read, err := l.applyChunks(s, feed, changed)
	if failed := feed.Wait(); failed != nil {
		err = fmt.Errorf("cannot write the ledger: %w", failed)
	}
	if err != nil {
		s.cursors = nil
		return err
	}
	if end.Through > 0 {
		err = l.r.afterPass(&s.syncer, min(end.Through, start), !end.Backup)
	}
	err = errors.Join(err, l.r.withdrawStandIns())
	if read >= bigImport {
		l.r.release()
	}
	if len(changed) > 0 {
		s.version++
	}
	l.seen = s.version
	for place, cursor := range changed {
		err = cmp.Or(err, l.tell(notice{Place: &place, Cursor: cursor}))
	}
	if err != nil {
		return err
	}
	return l.ready()
}

// begin gives the reader its cursors, unless it has them.
func (l *storeLink) begin(s *sentStores, era int64) error {
	if s.cursors == nil || s.era != era {
		l.r.mu.Lock()
		cursors, err := readCursors(l.r.reader)
		l.r.mu.Unlock()
		if err != nil {
			return err
		}
		s.cursors, s.era, s.size, s.version = openclaw.Cursors{}, era, 0, s.version+1
		for store, byName := range cursors {
			if path, sent := strings.CutPrefix(store, SentStore); sent {
				for name, cursor := range byName {
					s.set(openclaw.Place{Store: path, Name: name}, &cursor)
				}
			}
		}
	}
	if l.seen != s.version {
		_ = l.tell(notice{Reset: true}) // the writer keeps its error
		for store, byName := range s.cursors {
			for name, cursor := range byName {
				if err := l.tell(notice{Place: &openclaw.Place{Store: store, Name: name}, Cursor: &cursor}); err != nil {
					return err
				}
			}
		}
	}
	return l.ready()
}

func (s *sentStores) set(place openclaw.Place, cursor *openclaw.Cursor) {
	if old, known := s.cursors[place.Store][place.Name]; known {
		s.size -= old.Size(place)
	}
	s.size += cursor.Size(place)
	s.cursors.Set(place, cursor)
}

// applyChunks records the chunks of one pass, notes the cursors that they change, and returns the bytes of their entries.
func (l *storeLink) applyChunks(s *sentStores, feed *Feed, changed map[openclaw.Place]*openclaw.Cursor) (end *passEnd, read int, err error) {
	var im openclaw.Importer
	for {
		f, chunk, release, err := l.in.nextFrame()
		switch {
		case err != nil:
			return nil, 0, err
		case f.Chunk == nil && f.End != nil:
			return f.End, read, nil
		case f.Chunk == nil:
			return nil, 0, errNoChunk
		}
		place := chunk.Place
		_, known := s.cursors[place.Store][place.Name]
		switch {
		case chunk.Gone && !known:
			release()
			continue
		case !chunk.Gone && s.size > maxCursorsSize, len(changed) > maxCursorsSize/new(openclaw.Cursor).Size(place):
			release()
			return nil, 0, errTooManyCursors
		}
		for _, size := range f.Sizes {
			read += size
		}
		chunk.Place.Store = SentStore + place.Store
		var fault error
		if err := feed.do(func(c *correlate.Correlator) { fault = guarded(func() { im.Apply(c, chunk) }) }, func(error) { release() }); err != nil {
			release()
			return nil, 0, err
		}
		if fault != nil {
			return nil, 0, errors.Join(fault, l.r.report(faultGap(chunk.Place)))
		}
		changed[place] = im.Changed[chunk.Place]
		s.set(place, changed[place])
		clear(im.Changed)
	}
}

func faultGap(place openclaw.Place) *event.Event {
	name := filepath.Join(place.Store, place.Name)
	e := ownEvent(event.Gap, event.Now(), name)
	e.Severity, e.Message = event.SeverityHigh, name+" was not recorded in full: "+errPanic.Error()
	e.Health = &event.Health{Component: "poll", Reason: "not_understood", Place: name}
	return e
}

func (l *storeLink) tell(n notice) error {
	if err := json.MarshalWrite(l.out, n, event.Lenient); err != nil {
		return err
	}
	return l.out.WriteByte('\n')
}

func (l *storeLink) ready() error {
	_ = l.tell(notice{Ready: true}) // the writer keeps its error
	return l.out.Flush()
}
