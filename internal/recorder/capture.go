package recorder

import (
	"errors"
	"fmt"
	"os"

	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// The file in the home that the capture setting fills, and the size at which it stops growing.
const (
	CaptureName = "capture.jsonl"
	MaxCapture  = 16 << 20
)

// capture adds the shape of an envelope to the capture file. After a failure it adds no more.
func (in *ingest) capture(version string, line []byte) {
	if !in.r.settings.Capture || in.captureEnded.Load() {
		return
	}
	shape := openclaw.Shape(version, line)
	in.mu.Lock()
	defer in.mu.Unlock()
	if err := appendWithin(in.r.Home.Path(CaptureName), shape, MaxCapture); err != nil && !in.captureEnded.Swap(true) {
		in.r.Log.Warn("the capture has ended", "error", err)
	}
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
