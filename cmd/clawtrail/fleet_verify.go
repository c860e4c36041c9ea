package main

import (
	"context"
	"fmt"

	"golang.org/x/mod/sumdb/note"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// sentCheckpoints returns those that the fleet has of the ledger with that key, or else with its own.
// A later one alone would not do, since a rebuilt ledger goes on to send its own.
func (a *app) sentCheckpoints(ctx context.Context, reader *ledger.Reader, key note.Verifier, since event.Time) (sent [][]byte, err error) {
	if key == nil {
		if key, err = reader.PublicKey(); err != nil {
			return nil, err
		}
	}
	err = a.readFleet(ctx, func(r *fleet.Reader) (err error) {
		sent, err = r.Checkpoints(key.Name(), since)
		return err
	})
	if err == nil && len(sent) == 0 {
		err = fmt.Errorf("the fleet has no checkpoint of %s to check it against", key.Name())
	}
	return sent, err
}

// restoreAdvice explains why a ledger that has taken another's place may fail against that one's checkpoints.
func restoreAdvice(reader *ledger.Reader) string {
	epochs, err := reader.Epochs()
	if err != nil || len(epochs) == 0 {
		return ""
	}
	return fmt.Sprintf("\nIt says that it took another's place at %s. If you know why, check only the later checkpoints: --since %[1]s", epochs[len(epochs)-1].Began)
}
