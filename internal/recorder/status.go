package recorder

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/clawtrail/clawtrail/internal/build"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/policy"
)

// Status says who is recording into a home, and from whom.
type Status struct {
	Running   bool       `json:"running"`
	PID       int        `json:"pid,omitzero"`
	Records   int64      `json:"records"`
	Producers []Producer `json:"producers"` // the last seen first
	Apart     Apart      `json:"apart,omitzero"`

	// These are the running recorder's.
	Version    string         `json:"version,omitzero"`
	Unwritable bool           `json:"unwritable,omitzero"` // it cannot write the ledger
	Policy     policy.Summary `json:"policy,omitzero"`
}

// ReadStatus asks the running recorder or, if there is none, reads the ledger.
// A recorder that does not answer in time is an error.
func ReadStatus(ctx context.Context, dir home.Dir) (status Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	switch err = askFor(ctx, dir, statusJob{}, func(s Status) { status = s }); {
	case errors.Is(err, errNobody):
		return savedStatus(dir)
	case errors.Is(err, context.DeadlineExceeded):
		return status, errors.New("a recorder is running but does not answer")
	}
	return status, err
}

func savedStatus(dir home.Dir) (status Status, err error) {
	reader, err := ledger.OpenRecords(string(dir))
	if errors.Is(err, ledger.ErrNoLedger) {
		return status, nil
	} else if err != nil {
		return status, err
	}
	defer reader.Close()
	if status.Records, err = reader.Size(); err == nil {
		status.Producers, err = producers(reader)
	}
	if err == nil {
		status.Apart, err = readApart(reader)
	}
	return status, err
}

type statusJob struct{}

func (statusJob) Name() string { return "status" }

func (statusJob) Run(_ context.Context, r *Recorder, report func(Status)) error {
	status, err := savedStatus(r.Home)
	status.Running, status.PID, status.Unwritable = true, os.Getpid(), r.unwritable.Load()
	status.Version = build.Version()
	if r.judge != nil {
		status.Policy = r.judge.Summary
	}
	for i := range status.Producers {
		status.Producers[i].Connected, _ = r.ingest.silence(status.Producers[i].Boot)
	}
	report(status)
	return err
}
