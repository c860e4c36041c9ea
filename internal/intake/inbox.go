package intake

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	namesAtOnce  = 4096
	batchFiles   = 256
	batchBytes   = 1 << 20
	abandonedAge = time.Hour // of a temporary file
)

// Inbox is the recorder's side of a folder. It trusts nothing in it.
type Inbox struct {
	producer Producer
	folder   folder
}

// OpenInbox opens p's folder, which must not be a link.
func OpenInbox(p Producer) (*Inbox, error) {
	f, err := openFolder(p.Folder)
	if err != nil {
		return nil, err
	}
	opened, err := f.Stat(".")
	if named, _ := os.Lstat(p.Folder); err != nil || !os.SameFile(named, opened) {
		f.Close()
		return nil, errors.Join(err, fmt.Errorf("%s: %w", p.Folder, errSymlink))
	}
	return &Inbox{p, f}, nil
}

// Close releases the folder.
func (in *Inbox) Close() error { return in.folder.Close() }

// Announce tells the producer its content mode.
func (in *Inbox) Announce(mode event.Retention) error {
	want := notice{FormatVersion, mode}
	if got, err := in.folder.readNotice(); err == nil && got == want {
		return nil
	}
	return in.folder.publish(noticeName, want)
}

// Withdraw takes back what Announce said, and returns how many envelopes are waiting, up to a few thousand.
func (in *Inbox) Withdraw() (waiting int64, err error) {
	if err := in.folder.Remove(noticeName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	for names, err := range in.names() {
		return int64(len(slices.DeleteFunc(names, isTemporary))), err
	}
	return 0, nil
}

// Item is one file of a folder.
type Item struct {
	// Event is the producer's claim or, if the file is Refused, the gap that says why.
	// The same file always gives the same id.
	Event *event.Event
	// Stays marks a refused file that is left where it is.
	Stays bool
	info  fs.FileInfo
}

// Refused reports whether the file is set aside rather than recorded.
func (it *Item) Refused() bool { return it.Event.Info.Action == event.Gap }

// Batches reads the folder once, a bounded part at a time.
func (in *Inbox) Batches() iter.Seq2[[]Item, error] {
	return func(yield func([]Item, error) bool) {
		for names, err := range in.names() {
			if err != nil {
				yield(nil, err)
				return
			}
			for len(names) > 0 {
				var batch []Item
				for size := int64(0); len(names) > 0 && len(batch) < batchFiles && size < batchBytes; names = names[1:] {
					if item, ok := in.item(names[0]); ok {
						batch, size = append(batch, item), size+min(item.info.Size(), maxEnvelope)
					}
				}
				if len(batch) > 0 && !yield(batch, nil) {
					return
				}
			}
		}
	}
}

func isTemporary(name string) bool { return strings.HasSuffix(name, temporarySuffix) }

// names lists the envelopes and temporary files, in sorted parts.
func (in *Inbox) names() iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		dir, err := in.folder.Open(".")
		if err != nil {
			yield(nil, err)
			return
		}
		defer dir.Close()
		for {
			names, err := dir.Readdirnames(namesAtOnce)
			names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, envelopeSuffix) && !isTemporary(name) })
			if slices.Sort(names); errors.Is(err, io.EOF) || !yield(names, err) || err != nil {
				return
			}
		}
	}
}

// item reads one file. It reports false for one that is gone or still being written.
func (in *Inbox) item(name string) (Item, bool) {
	info, err := in.folder.Lstat(name)
	if err != nil || isTemporary(name) && time.Since(info.ModTime()) < abandonedAge {
		return Item{}, false
	}
	data, err := in.folder.read(info)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errReplaced):
		return Item{}, false
	case errors.Is(err, errSymlink):
		return in.refuse(info, "symlink", err, nil), true
	case errors.Is(err, errSpecial):
		return in.refuse(info, "special_file", err, nil), true
	case errors.Is(err, errTooLarge):
		return in.refuse(info, "too_large", err, nil), true
	case err != nil:
		item := in.refuse(info, "unreadable", err, nil)
		item.Stays = true
		return item, true
	case isTemporary(name):
		return in.refuse(info, "unfinished", errors.New("it was never renamed"), data), true
	}
	env, err := Decode(data)
	if err == nil {
		err = env.check()
	}
	if err != nil {
		return in.refuse(info, "malformed", err, data), true
	}
	if env.Time == 0 {
		if env.Time = min(event.At(info.ModTime()), event.Now()); !env.Time.Valid() {
			env.Time = event.Now()
		}
	}
	return Item{Event: env.event(in.producer), info: info}, true
}

// refuse sets a file aside. All that the producer chose goes into the error's
// message, which the content mode masks or drops.
func (in *Inbox) refuse(info fs.FileInfo, reason string, cause error, data []byte) Item {
	e := in.producer.Gap(reason, 1, "an intake file was set aside",
		info.Name(), strconv.FormatInt(info.Size(), 10), strconv.FormatInt(info.ModTime().UnixNano(), 10))
	e.Error = event.Error{Type: reason, Message: strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", info.Name(), cause, data))}
	return Item{Event: e, Stays: info.IsDir(), info: info}
}

// Conflict refuses an item whose id is on record with other content.
func (in *Inbox) Conflict(item Item) Item {
	data, _ := in.folder.read(item.info) // the reason stands without it
	refused := in.refuse(item.info, "id_reused", errors.New("another envelope has its id"), data)
	refused.Event.Content.Retention = item.Event.Content.Retention
	return refused
}

// Remove deletes the files of items that are on record, and returns once that is on disk.
func (in *Inbox) Remove(items []Item) error {
	removed := false
	for _, item := range items {
		name := item.info.Name()
		if now, err := in.folder.Lstat(name); item.Stays || err != nil || !os.SameFile(now, item.info) {
			continue
		}
		if err := in.folder.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot remove an envelope from %s: %w", in.producer.Folder, errors.Unwrap(err)) // without the name, which the producer chose
		}
		removed = true
	}
	if !removed {
		return nil
	}
	return in.folder.sync()
}
