package main

import (
	"errors"
	"fmt"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// rejectionWarning is how long a rejected event keeps its sink at a warning.
const rejectionWarning = event.Day

func (s *survey) sinkChecks() (checks []check) {
	settings, err := s.home.Settings()
	if err != nil {
		return nil // the recorder's section says why
	}
	for i := range settings.Sinks {
		sink := &settings.Sinks[i]
		c := check{Section: "sink", Name: sink.Name, Detail: fmt.Sprintf("%s, %s", sink.Place(), sink.Content)}
		if err := s.describeSink(&c); err != nil {
			c.Result, c.State, c.Detail = resultFailed, "unknown", err.Error()
		}
		checks = append(checks, c)
	}
	return checks
}

func (s *survey) describeSink(c *check) error {
	reader, err := ledger.Open(string(s.home))
	if errors.Is(err, ledger.ErrNoLedger) {
		c.Result, c.State = resultInfo, "not started"
		return nil
	} else if err != nil {
		return err
	}
	defer reader.Close()
	state, known, stateErr := forward.ReadState(reader, c.Name)
	size, err := reader.Size()
	if err = errors.Join(stateErr, err); err != nil {
		return err
	}

	backlog := max(size-state.Position, 0)
	c.Backlog = &backlog
	c.Detail += fmt.Sprintf("; backlog %d", backlog)
	if state.Delivered != 0 {
		c.Detail += fmt.Sprintf("; last delivery %s", state.Delivered)
	}
	if state.Rejected > 0 {
		c.Detail += fmt.Sprintf("; %d rejected, the last %s", state.Rejected, state.LastRejection)
	}
	if state.FailingSince != 0 {
		c.Detail += fmt.Sprintf("; since %s: %s", state.FailingSince, state.Error)
	} else if state.Error != "" {
		c.Detail += "; last error: " + state.Error
	}
	switch {
	case state.FailingSince != 0:
		c.Result, c.State = resultFailed, "failing"
	case !known:
		if c.Result, c.State = resultInfo, "not started"; s.recorder.Running {
			c.Detail += "; a recorder reads its settings when it starts"
		}
	case state.Rejected > 0 && event.Now()-state.RejectedAt < rejectionWarning:
		c.Result, c.State = resultWarning, "rejected events"
	case backlog == 0:
		c.Result, c.State = resultOK, "up to date"
	case s.recorder.Running:
		c.Result, c.State = resultOK, "sending"
	default:
		c.Result, c.State = resultInfo, "waiting for a recorder"
	}
	return nil
}
