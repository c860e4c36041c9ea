package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Begun reports whether dir has ever held a ledger.
func Begun(dir string) bool { return exists(dir, PublicKeyName) }

// noticeLoss leaves a notice for a new ledger if dir has had one before.
func noticeLoss(dir string) error {
	if !Begun(dir) || exists(dir, noticeName) {
		return nil
	}
	return writeNotice(dir, ownEvent(event.Gap, event.Health{Reason: "ledger_missing", Until: event.Now()},
		"the ledger was missing or empty, so this one was begun"))
}

func writeNotice(dir string, e *event.Event) error {
	data, err := json.Marshal(e, event.Lenient)
	if err != nil {
		return err
	}
	return writeFile(dir, noticeName, data)
}

func readNotice(dir string) (*event.Event, error) {
	data, err := os.ReadFile(filepath.Join(dir, noticeName))
	if err != nil {
		return nil, err
	}
	var said event.Event
	if err := json.Unmarshal(data, &said); err != nil || said.Health == nil || said.Info.Action != event.Gap && said.Info.Action != event.LedgerRestored {
		return nil, fmt.Errorf("%s is not clawtrail's: remove it", filepath.Join(dir, noticeName))
	}
	e := ownEvent(said.Info.Action, *said.Health, said.Message)
	e.Info.ID = said.Info.ID
	return e, nil
}

type savedLimits struct {
	Ledger string `json:"ledger"` // whose key made the hashes
	Limits Limits `json:"limits"`
}

// recordNotice records that this ledger has taken the place of another, and takes over that one's erasures.
func (w *Writer) recordNotice() error {
	e, err := readNotice(w.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	h := Header{Replaces: true}
	var saved savedLimits
	if data, err := os.ReadFile(filepath.Join(w.dir, limitsName)); err == nil {
		if json.Unmarshal(data, &saved) != nil || saved.Ledger != w.keys.signer.Name() && len(saved.Limits.Bans) > 0 {
			e.Message += "; earlier erasures could not be carried over, and must be made again"
		} else {
			h.Limits.Bans = slices.DeleteFunc(saved.Limits.Bans, w.limits.has)
		}
		if e.Info.Action == event.Gap {
			h.Limits.Before = saved.Limits.Before
		}
	}
	if err := w.transact(func() error { return w.appendBans(e, h) }); err != nil {
		return err
	}
	return os.Remove(filepath.Join(w.dir, noticeName))
}
