package recorder

import (
	"context"
	"fmt"
	"time"
)

const (
	followInterval = time.Second
	// After a pass that found nothing, the next waits this many times as long as it took, unless a live event comes.
	idleFactor   = 500
	maxIdlePause = time.Minute
	releaseEvery = time.Minute // at most, while nothing is recorded
	lastPassTime = 2 * time.Second
)

// follow imports the gateway's history, and then what it goes on storing, until ctx ends.
func (r *Recorder) follow(ctx context.Context) {
	logged := map[string]bool{}
	var released time.Time
	for latest := r.latestGroup(); ctx.Err() == nil; {
		start := time.Now()
		report, _, err := r.sync(ctx, r.Gateway, func(SyncReport) {})
		if ctx.Err() == nil {
			logged = r.logFailures(report, err, logged)
		}
		pause, before := followInterval, latest
		latest = r.latestGroup()
		if report.Bytes == 0 {
			pause = min(idleFactor*time.Since(start), maxIdlePause)
		}
		if latest == before && time.Since(released) > releaseEvery {
			r.release()
			released = time.Now()
		}
		for due := time.Now().Add(pause); sleep(ctx, followInterval) == nil; {
			if !time.Now().Before(due) || r.latestGroup() != latest {
				break
			}
		}
	}
}

// lastPass reads what the gateway stored as it stopped. Whatever it leaves waits for the next start.
func (r *Recorder) lastPass(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastPassTime)
	defer cancel()
	_, _, _ = r.sync(ctx, r.Gateway, func(SyncReport) {})
}

func (r *Recorder) latestGroup() *group {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.last
}

// logFailures logs those of a pass that the one before did not have, and returns them all.
func (o Options) logFailures(report SyncReport, err error, before map[string]bool) map[string]bool {
	failures := map[string]bool{}
	if err != nil {
		failures[err.Error()] = true
	}
	for _, store := range report.Stores {
		for _, failure := range store.Errors {
			failures[fmt.Sprintf("%s: %s", store.Path, failure)] = true
		}
	}
	for failure := range failures {
		if !before[failure] {
			o.Log.Error("reading OpenClaw's stores", "error", failure)
		}
	}
	return failures
}
