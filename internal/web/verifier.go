package web

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// A verification is reused for a minute, or for a hundred times as long as it took.
const (
	leastRest  = time.Minute
	restFactor = 100
)

// headStart lets the page that asks for a verification load before that takes the processor.
const headStart = 400 * time.Millisecond

// A verification is the outcome of the last full check of the ledger. It has no time until the first has ended.
type verification struct {
	Running bool       `json:"running"`
	At      event.Time `json:"at,omitzero"`
	Records int64      `json:"records,omitzero"`
	Error   string     `json:"error,omitzero"`

	err   error
	stale time.Time
}

// A verifier verifies in the background, and only when somebody is looking.
type verifier struct {
	mu     sync.Mutex
	last   verification
	wanted chan struct{}
}

func (v *verifier) latest() verification {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.last
}

// refresh starts a verification if the last is stale.
func (v *verifier) refresh() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.last.Running && time.Now().After(v.last.stale) {
		v.last.Running = true
		v.wanted <- struct{}{}
	}
}

func (v *verifier) run(ctx context.Context, dir home.Dir) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-v.wanted:
		}
		wait(ctx, headStart)
		began := time.Now()
		verified, err := verify(ctx, dir)
		if ctx.Err() != nil {
			return
		}
		debug.FreeOSMemory()
		v.mu.Lock()
		v.last = verification{At: event.At(began), Records: verified.Records, err: err, stale: time.Now().Add(max(leastRest, restFactor*time.Since(began)))}
		v.mu.Unlock()
	}
}

func verify(ctx context.Context, dir home.Dir) (ledger.Verified, error) {
	reader, err := ledger.Open(string(dir))
	if err != nil {
		return ledger.Verified{}, err
	}
	defer reader.Close()
	reader.StopAt(ctx.Done())
	return reader.Verify(nil, nil)
}
