package home

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

const leastSize = 1_000_000

var bareM = regexp.MustCompile(`(?i)\d\s*m\b`)

// Prune says how much of the ledger to keep, as a person typed it. Its zero value keeps all.
type Prune struct {
	OlderThan string `toml:"older_than" setting:"plain"`
	MaxSize   string `toml:"max_size" setting:"plain"`
}

// At returns what to prune at that time.
func (p Prune) At(now time.Time) (pruning ledger.Pruning, err error) {
	if bareM.MatchString(p.OlderThan) {
		return pruning, fmt.Errorf("%q could mean minutes or months: write min for minutes, and months as days, such as 180d", p.OlderThan)
	}
	if p.OlderThan != "" {
		before, _, err := report.ParseTime(p.OlderThan, now)
		if err != nil {
			return pruning, err
		}
		if before.After(now) {
			return pruning, fmt.Errorf("%q is in the future", p.OlderThan)
		}
		pruning.Before = max(1, event.At(before))
	}
	if p.MaxSize != "" {
		size, err := humanize.ParseBytes(p.MaxSize)
		if err != nil || size < leastSize || size > 1<<62 {
			return pruning, fmt.Errorf(`%q is not a size of 1 MB or more, such as "2 GB"`, p.MaxSize)
		}
		pruning.MaxSize = int64(size)
	}
	return pruning, nil
}

func (p Prune) validate() error {
	if _, err := p.At(time.Now()); err != nil {
		return fmt.Errorf("prune: %w", err)
	}
	return nil
}
