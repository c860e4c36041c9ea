package openclaw

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	// ChunkSize is about the most bytes of entries that a chunk holds.
	ChunkSize = 512 << 10
	maxLine   = 64 << 20
	// A store's last check is saved no more often than this.
	checkInterval = event.Minute
)

// The kinds of store.
const (
	KindFiles    = "jsonl"
	KindDatabase = "sqlite"
	KindShared   = "shared"
	KindConfig   = "config" // listed only while it cannot be read
)

// The reasons for a gap in what was read from a store.
const (
	gapUnreadable    = "unreadable"
	gapUnknownLayout = "unknown_layout"
	gapCorrupt       = "corrupt"
	gapTooLong       = "too_long"
	gapNotUnderstood = "not_understood"
)

var (
	errUnknownLayout = errors.New("its layout is not one that this clawtrail knows")
	errMoved         = errors.New("it changed while it was being read")
)

// Place is one transcript in a store or, without a name, the store itself.
type Place struct {
	Store string // the path of a folder or a database
	Name  string `json:",omitzero"`
}

// Position says how far a place has been read.
type Position struct {
	Stamp string `json:",omitzero"` // the place needs no reading while its stamp is this
	Next  int64  `json:",omitzero"` // the byte offset or sequence number to go on from
	Lines int64  `json:",omitzero"` // before Next
	Check string `json:",omitzero"` // no longer fits once what was read has been rewritten

	Session string `json:",omitzero"`
	Key     string `json:",omitzero"`

	// These describe a store.
	Kind      string     `json:",omitzero"`
	Version   string     `json:",omitzero"` // of the OpenClaw that last opened it
	Checked   event.Time `json:",omitzero"`
	OpenRuns  int64      `json:",omitzero"` // the first audit row of a run that has not ended
	Since     event.Time `json:",omitzero"` // approvals and subagents up to here are recorded
	Databases []string   `json:",omitzero"` // that the shared database lists

	Failure Fault `json:",omitzero"`
}

// Fault is why something could not be read. It holds no recorded text.
type Fault struct{ Reason, Detail string }

// Chunk is the next part of one place. It is plain data, so that one process
// can read it and another apply it. A place's chunks follow one another.
type Chunk struct {
	Place    Place
	Position Position // after this chunk

	Hints   *Hints `json:",omitzero"` // on a transcript's first chunk of a pass
	Restart bool   `json:",omitzero"` // the transcript is read from its start
	Recall  []byte `json:",omitzero"` // the earlier entry that declared the calls still open
	Lines   []Line `json:",omitzero"`
	Whole   bool   `json:",omitzero"` // this is the end of the session's own transcript, so far
	Retired Ending `json:",omitzero"`

	Rows *Rows `json:",omitzero"`
	Gone bool  `json:",omitzero"` // the place no longer exists

	buffer *[]byte // holds the data of the lines, until they are parsed
}

var lineBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, ChunkSize+ChunkSize/4)) }}

// hold returns what fill appends, in c's buffer if it fits.
func (c *Chunk) hold(fill func([]byte) []byte) []byte {
	if c.buffer == nil {
		c.buffer = lineBuffers.Get().(*[]byte)
	}
	used := len(*c.buffer)
	data := fill((*c.buffer)[used:])
	*c.buffer = (*c.buffer)[:min(used+len(data), cap(*c.buffer))]
	return data
}

// Release ends the life of the data of c's lines.
func (c *Chunk) Release() {
	if c.buffer != nil {
		*c.buffer = (*c.buffer)[:0]
		lineBuffers.Put(c.buffer)
		c.buffer = nil
	}
}

// Line is one entry of a transcript, or the reason why it could not be had.
type Line struct {
	At     int64 // its byte offset or sequence number
	Number int64
	Data   []byte `json:",omitzero"`
	Fault  Fault  `json:",omitzero"`
}

// Hints holds what the stores say of a transcript outside of its entries.
type Hints struct {
	Name         string                // of the place, for people; a line's number follows it
	Agent        string                `json:",omitzero"`
	Previous     string                `json:",omitzero"` // the session whose key this one took over
	Modified     event.Time            `json:",omitzero"`
	Chats        map[string]event.Chat `json:",omitzero"`
	Runs         []Span                `json:",omitzero"` // oldest first
	KeepRunsFrom event.Time
}

// Span is the time that a run took. One that has not ended has no end.
type Span struct {
	Run            string
	Started, Ended event.Time
}

// Ending says when a session was reset or deleted.
type Ending struct {
	At      event.Time
	Deleted bool
}

// Size returns the bytes of entries in c.
func (c *Chunk) Size() (n int) {
	for i := range c.Lines {
		n += len(c.Lines[i].Data)
	}
	return n + c.Rows.count()*auditRowSize
}

// Count returns the number of entries or finished runs in c.
func (c *Chunk) Count() int64 {
	n := int64(len(c.Lines))
	if c.Rows != nil {
		for i := range c.Rows.Runs {
			if c.Rows.Runs[i].Ended != 0 {
				n++
			}
		}
	}
	return n
}

// A pass reads what is new in all of a gateway's stores.
type pass struct {
	ctx     context.Context
	gateway Gateway
	cursors Cursors
	start   event.Time
	yield   func(*Chunk) error
	stopped error // why yield or ctx ended the pass
	partial bool  // something that may be recent was not read

	lines    *bufio.Reader // of the transcript at hand
	archive  *zstd.Decoder // and of the archive
	stores   []string
	shared   sharedRows
	keys     map[string]string // by session, from the agents' databases
	chats    map[string]event.Chat
	archived map[string]bool // names of files whose content a database holds too
}

// Outcome is what a pass came to.
type Outcome struct {
	Stores   []string // the paths of those that it looked at
	Complete bool     // it has read all that they held when it began
}

// ReadStores yields what the gateway's stores hold beyond cursors, which it does
// not change. A place that cannot be read is a chunk that says so; the only errors are those of ctx and yield.
func (g Gateway) ReadStores(ctx context.Context, cursors Cursors, start event.Time, yield func(*Chunk) error) (Outcome, error) {
	p := &pass{ctx: ctx, gateway: g, cursors: cursors, start: start, yield: yield,
		keys: map[string]string{}, chats: map[string]event.Chat{}, archived: map[string]bool{}}
	found := p.findStores()
	// Files are measured before the shared database is read, so that it names the runs of all their entries.
	var folders []*folder
	for _, dir := range found.folders {
		folders = append(folders, p.list(dir))
	}
	p.readShared()
	for _, path := range found.withRegistered(p.shared.position.Databases) {
		p.readAgentDatabase(path)
	}
	for _, f := range folders {
		p.readFolder(f)
	}
	p.yieldShared()
	return Outcome{p.stores, !p.partial && p.stopped == nil}, p.stopped
}

// send reports whether the pass goes on.
func (p *pass) send(c *Chunk) bool {
	if p.stopped == nil {
		p.stopped = p.ctx.Err()
	}
	if p.stopped == nil {
		p.stopped = p.yield(c)
	}
	return p.stopped == nil
}

// finish saves the outcome of reading a store, if it is news.
func (p *pass) finish(store string, at Position, err error) {
	old := p.cursors[store][""].Position
	p.stores, at.Checked, at.Failure = append(p.stores, store), p.start, Fault{}
	if err != nil {
		p.partial, at.Stamp, at.Checked = true, "", old.Checked
		if !errors.Is(err, errMoved) {
			at.Failure = faultOf(err)
		}
	}
	if at.Kind != old.Kind || at.Stamp != old.Stamp || at.Next != old.Next || at.Since != old.Since ||
		at.Failure != old.Failure || at.Checked-old.Checked >= checkInterval {
		p.send(&Chunk{Place: Place{Store: store}, Position: at})
	}
}

// forget drops the cursors of a store's places other than those that exist.
func (p *pass) forget(store string, exists map[string]bool) {
	for name := range p.cursors[store] {
		if !exists[name] && (name != "" || exists == nil) {
			p.send(&Chunk{Place: Place{store, name}, Gone: true})
		}
	}
}

func (p *pass) hints(name, session, agent string) *Hints {
	audited := p.shared.session(session)
	return &Hints{Name: name, Agent: agent, Chats: p.chats, Runs: audited.spans, KeepRunsFrom: audited.keepRunsFrom}
}

func faultOf(err error) Fault {
	if errors.Is(err, errUnknownLayout) {
		return Fault{gapUnknownLayout, err.Error()}
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return Fault{gapUnreadable, err.Error()}
}

func stampOf(files ...os.FileInfo) string {
	var stamp strings.Builder
	for _, info := range files {
		if info != nil {
			fmt.Fprintf(&stamp, "%x.%x.%x;", len(info.Name()), info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

// olderThan reports whether a file was last changed that long before the pass began.
func (p *pass) olderThan(info os.FileInfo, age time.Duration) bool {
	return info == nil || p.start.Std().Sub(info.ModTime()) > age
}
