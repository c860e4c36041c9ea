package recorder

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// The file in the home that the capture setting fills, and the size at which it stops growing.
const (
	CaptureName = "capture.jsonl"
	MaxCapture  = 16 << 20
)

var capturing sync.Mutex // guards the capture file

// capture adds the shape of an envelope to the capture file. After a failure it adds no more.
func (in *ingest) capture(version string, line []byte) {
	if !in.r.settings.Capture || in.captureEnded.Load() {
		return
	}
	shape := openclaw.Shape(version, line)
	capturing.Lock()
	defer capturing.Unlock()
	if err := appendWithin(in.r.Home.Path(CaptureName), shape, MaxCapture); err != nil && !in.captureEnded.Swap(true) {
		in.r.Log.Warn("the capture has ended", "error", err)
	}
}

// clearCapture drops the shapes that hold an id of what was erased, and counts them.
func (r *Recorder) clearCapture() (dropped int64, err error) {
	path := r.Home.Path(CaptureName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	erasures, err := r.erasures()
	if err != nil {
		return 0, err
	}
	capturing.Lock()
	defer capturing.Unlock()
	data, err := os.ReadFile(path)
	var rest []byte
	for line := range bytes.Lines(data) {
		e := openclaw.ShapeEvent(line)
		if kept, _ := erasures.Scrub(e); kept == e {
			rest = append(rest, line...)
		} else {
			dropped++
		}
	}
	if err != nil || dropped == 0 {
		return 0, err
	}
	return dropped, os.WriteFile(path, rest, 0o600)
}

func appendWithin(path string, data []byte, limit int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && info.Size()+int64(len(data)) > limit {
		err = fmt.Errorf("%s has reached %d MiB", path, limit>>20)
	} else if err == nil {
		_, err = file.Write(data)
	}
	return errors.Join(err, file.Close())
}
