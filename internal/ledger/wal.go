package ledger

import (
	"fmt"

	"zombiezen.com/go/sqlite"
)

// A commit that takes the write-ahead log past its limit waits until the log is copied into the file.
// While commits are large, the log may grow longer, and most of it is copied beside them.
const (
	usualLog   = 16 << 20
	busyLog    = 48 << 20
	busyCommit = 1000 // records
)

// limitLog also has the log shrink again after a long reader.
func (c conn) limitLog(bytes int64) error {
	page, err := c.int(`PRAGMA page_size`)
	if err != nil {
		return err
	}
	return c.script(fmt.Sprintf(`PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d`, bytes/page, bytes+bytes/4))
}

func (w *Writer) setBusy(busy bool) error {
	if busy == w.busy {
		return nil
	}
	if w.busy = busy; busy {
		return w.conn.limitLog(busyLog)
	}
	return w.conn.limitLog(usualLog)
}

// copyLog starts to copy what is committed into the file. What it fails to copy is left to a commit.
func copyLog(path string) (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if c, err := openConn(path, sqlite.OpenReadWrite); err == nil {
			defer c.Close()
			_ = c.script(`PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_checkpoint(PASSIVE)`)
		}
	}()
	return func() { <-done }
}
