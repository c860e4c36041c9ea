package forward

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/goccy/go-json/v2"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// clearing lets one erasure at a time work on the files. Appending needs no lock, since no line moves.
var clearing sync.Mutex

// ClearFiles takes what was erased out of the JSONL files, also those of the
// default sink if that is now off. It returns how many lines it changed.
func (o *Origin) ClearFiles(sinks []Config) (changed int64, err error) {
	paths := []string{o.path(defaultPath)}
	for i := range sinks {
		if path := o.path(sinks[i].Path); sinks[i].Path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		n, failed := o.clear(path)
		changed, err = changed+n, errors.Join(err, failed)
	}
	return changed, err
}

// An eraser overwrites lines where they stand, padded with spaces, so that a
// shipper keeps its place and the disk keeps no old copy.
type eraser struct {
	erasures ledger.Erasures
	gone     map[string]int64  // by id, the latest version of an event that is erased whole
	replaced map[string]string // the provisional id of an event, by its later one
	changed  int64
}

// clear works on the file at path and those that were rotated from it.
func (o *Origin) clear(path string) (changed int64, err error) {
	clearing.Lock()
	defer clearing.Unlock()
	x := eraser{gone: map[string]int64{}, replaced: map[string]string{}}
	if x.erasures, err = o.Erasures(); err != nil {
		return 0, err
	}
	each := func(edit func([]byte) []byte) error {
		err := x.editLines(path, edit) // first, since it may be rotated meanwhile
		for rotated := range rotatedFiles(path) {
			err = errors.Join(err, x.editLines(rotated, edit))
		}
		return err
	}
	if err = each(x.scrub); len(x.gone) > 0 {
		for id, sequence := range x.gone {
			for id = x.replaced[id]; id != "" && x.gone[id] < sequence; id = x.replaced[id] {
				x.gone[id] = sequence
			}
		}
		err = errors.Join(err, each(x.eraseEarlier))
	}
	return x.changed, err
}

// editLines puts what edit returns, which is no longer, in place of each whole line. Nil leaves the line.
func (x *eraser) editLines(path string, edit func([]byte) []byte) (err error) {
	if info, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return fmt.Errorf("the ledger is cleared, but not its copy: %w", err)
	}
	defer func() { err = errors.Join(err, file.Sync(), file.Close()) }()
	lines := bufio.NewReaderSize(file, 1<<20)
	for offset := int64(0); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // the sink finishes such a line, or cuts it off
		} else if err != nil {
			return err
		}
		room := len(line) - 1
		if kept := edit(line[:room]); kept != nil {
			if _, err := file.WriteAt(append(kept, bytes.Repeat([]byte(" "), room-len(kept))...), offset); err != nil {
				return err
			}
			x.changed++
		}
		offset += int64(len(line))
	}
}

// scrub returns what may be kept of a line, or nil if that is all of it.
func (x *eraser) scrub(data []byte) []byte {
	line, e := readLine(data)
	if e == nil {
		return nil
	}
	kept, err := x.erasures.Scrub(e)
	if err != nil {
		kept = ledger.Anonymous(e)
	}
	id := e.Info.ID.String()
	if !e.Info.Replaces.IsZero() {
		x.replaced[id] = e.Info.Replaces.String()
	}
	if kept.Content.Retention == event.Erased {
		x.gone[id] = max(x.gone[id], e.Sequence)
	}
	if kept == e {
		return nil
	}
	return line.with(kept, len(data))
}

// eraseEarlier erases a version of an erased event that did not yet say whose it was.
func (x *eraser) eraseEarlier(data []byte) []byte {
	latest := max(x.gone[gjson.GetBytes(data, "event.id").Str], x.gone[gjson.GetBytes(data, "amends.id").Str])
	if latest == 0 {
		return nil
	}
	line, e := readLine(data)
	if e == nil || e.Sequence > latest || e.Content.Retention == event.Erased {
		return nil
	}
	return line.with(ledger.Anonymous(e), len(data))
}

// readLine also returns the event that a line holds a version of, or nil.
func readLine(data []byte) (line Line, e *event.Event) {
	if json.Unmarshal(data, &line, event.Lenient) != nil || line.Event == nil || line.Sequence == 0 {
		return line, nil
	}
	e = new(*line.Event)
	if a := line.Amends; a != nil {
		e.Info.ID, e.Info.Action, e.Info.Replaces = a.ID, a.Action, a.Replaces
	}
	return line, e
}

// with encodes the line with e as its event, in at most room bytes. A mask can be longer
// than its secret: then the line loses its text, which the erasure's own line has.
func (l Line) with(e *event.Event, room int) []byte {
	was, bare := l.Event, *e
	bare.DropContent()
	bare.Content.Retention = event.Metadata
	for _, l.Event = range []*event.Event{e, &bare, ledger.Anonymous(e)} {
		l.Complete()
		l.Sequence = was.Sequence
		l.Info.ID, l.Info.Action, l.Info.Category = was.Info.ID, was.Info.Action, was.Info.Category
		if l.Amends != nil {
			l.Info.Replaces = event.ID{}
		}
		if data, err := appendJSON(nil, &l); err == nil && len(data) <= room {
			return data
		}
	}
	return []byte(lineStart + "null}")
}
