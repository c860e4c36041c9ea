package forward

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	defaultPath   = "events.jsonl"
	lineStart     = `{"timestamp":`
	rotatedLayout = "-20060102T150405.000000000Z"
	// shipperGrace keeps a burst from rotating a file away before a shipper has read it.
	shipperGrace = time.Hour
)

// A fileSink appends to a rotating file. It holds the file only from Send to
// Flush, so another program may move or delete it.
type fileSink struct {
	jsonLines
	config *Config
	origin *Origin
	path   string

	file   *os.File
	size   int64
	err    error // since the last Flush
	erased bool  // an erasure has passed, and what went before it may have been read before it was made
	tidied time.Time
	buffer []byte
}

func openFile(c *Config, o *Origin) (Sink, error) {
	return &fileSink{config: c, origin: o, path: o.path(c.Path)}, nil
}

func (s *fileSink) Send(_ context.Context, batch []Message) ([]Rejection, error) {
	s.buffer = join(s.buffer[:0], batch)
	s.erased = s.erased || slices.ContainsFunc(batch, func(m Message) bool {
		return m.Event.Info.Action == event.LedgerErased || len(m.Erases) > 0 && len(m.Amends) > 0
	})
	if s.file == nil {
		s.err = s.open()
	}
	if s.err == nil && s.size > 0 && s.size+int64(len(s.buffer)) > int64(s.config.RotateAt) {
		s.err = s.rotate()
	}
	if s.err == nil {
		_, s.err = s.file.Write(s.buffer)
		s.size += int64(len(s.buffer))
	}
	return nil, s.err
}

func (s *fileSink) open() (err error) {
	mode, folderMode := fs.FileMode(0o600), fs.FileMode(0o700)
	if s.config.GroupReadable {
		mode, folderMode = 0o640, 0o750
	}
	if err := os.MkdirAll(filepath.Dir(s.path), folderMode); err != nil {
		return err
	}
	if info, err := os.Lstat(s.path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", s.path)
	}
	if s.size, err = s.mend(); err != nil {
		return err
	}
	if s.file, err = os.OpenFile(s.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, mode); err != nil {
		return err
	}
	return s.file.Chmod(mode)
}

// mend cuts off a line that a crash left unfinished, and returns the file's size.
func (s *fileSink) mend() (int64, error) {
	file, err := os.Open(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	part := make([]byte, min(size, 4096))
	if _, err := file.ReadAt(part, 0); err != nil {
		return 0, err
	}
	// After a power cut, what was written last can read as zeros.
	if head := bytes.TrimRight(part, "\x00"); !strings.HasPrefix(lineStart, string(head[:min(len(head), len(lineStart))])) {
		return 0, fmt.Errorf("%s holds something other than events: move it, or choose another path", s.path)
	}
	whole := size
	for lineEnd := -1; lineEnd < 0 && whole > 0; whole += int64(lineEnd + 1) {
		part = part[:min(whole, int64(len(part)))]
		whole -= int64(len(part))
		if _, err := file.ReadAt(part, whole); err != nil {
			return 0, err
		}
		lineEnd = bytes.LastIndexByte(part, '\n')
	}
	if whole == size {
		return size, nil
	}
	return whole, os.Truncate(s.path, whole)
}

func (s *fileSink) rotate() error {
	if err := s.Close(); err != nil {
		return err
	}
	ext := filepath.Ext(s.path)
	if err := os.Rename(s.path, strings.TrimSuffix(s.path, ext)+time.Now().UTC().Format(rotatedLayout)+ext); err != nil {
		return err
	}
	s.tidied = time.Time{}
	return s.open()
}

// rotatedFiles yields the files that were rotated from path, and when, the newest first.
func rotatedFiles(path string) iter.Seq2[string, time.Time] {
	return func(yield func(string, time.Time) bool) {
		dir, name := filepath.Split(path)
		ext := filepath.Ext(name)
		entries, _ := os.ReadDir(dir)
		for _, entry := range slices.Backward(entries) {
			stamp, ours := strings.CutPrefix(entry.Name(), strings.TrimSuffix(name, ext))
			stamp, sameType := strings.CutSuffix(stamp, ext)
			if rotated, err := time.Parse(rotatedLayout, stamp); ours && sameType && err == nil && !yield(filepath.Join(dir, entry.Name()), rotated) {
				return
			}
		}
	}
}

// tidy deletes the oldest rotated files. One that cannot be deleted holds up no event.
func (s *fileSink) tidy() {
	kept := 0
	for path, rotated := range rotatedFiles(s.path) {
		if kept++; kept > s.config.KeepFiles && time.Since(rotated) > shipperGrace {
			_ = os.Remove(path)
		}
	}
	s.tidied = time.Now()
}

func (s *fileSink) Flush(context.Context) error {
	err := errors.Join(s.err, s.Close())
	if err == nil && s.erased {
		_, err = s.origin.clear(s.path)
		s.erased = err != nil
	}
	if s.err, s.buffer = nil, nil; time.Since(s.tidied) > time.Minute {
		s.tidy()
	}
	return err
}

func (s *fileSink) Close() error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return errors.Join(file.Sync(), file.Close())
}
