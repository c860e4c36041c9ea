package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Config is the part of config.toml that reports use.
type Config struct {
	People map[string][]string `toml:"people"` // a person's name to their sender ids
	Prices Prices              `toml:"prices"`
}

// Prices holds a price for each "provider/model" or bare model.
type Prices map[string]Price

// Price is in US dollars for a million tokens. Zero means unpriced, not free.
type Price struct {
	Input      float64 `toml:"input"`
	Output     float64 `toml:"output"`
	CacheRead  float64 `toml:"cache_read"`
	CacheWrite float64 `toml:"cache_write"`
}

func (p Price) rates() [4]float64 { return [...]float64{p.Input, p.Output, p.CacheRead, p.CacheWrite} }

// Check returns what is wrong with s.
func (s *Config) Check() error {
	const dearest = 1e6
	spelled := map[string]string{}
	for _, model := range slices.Sorted(maps.Keys(s.Prices)) {
		if other, taken := spelled[strings.ToLower(model)]; taken {
			return fmt.Errorf("prices: %q and %q are the same model", other, model)
		}
		spelled[strings.ToLower(model)] = model
		for _, rate := range s.Prices[model].rates() {
			if math.IsNaN(rate) || rate < 0 || rate > dearest {
				return fmt.Errorf("prices: %q: %v is not a price in dollars for a million tokens", model, rate)
			}
		}
	}
	owners := map[string]string{}
	for _, person := range slices.Sorted(maps.Keys(s.People)) {
		for _, id := range s.People[person] {
			id = strings.ToLower(strings.TrimSpace(id))
			if other, taken := owners[id]; taken && !strings.EqualFold(other, person) {
				return fmt.Errorf("people: %q belongs to both %q and %q", id, other, person)
			}
			owners[id] = person
		}
	}
	return nil
}

// of returns the price of a scope's model, named in any letter case.
func (p Prices) of(scope *ledger.Scope) (price Price, listed bool) {
	for name, candidate := range p {
		if strings.EqualFold(name, scope.Provider+"/"+scope.Model) {
			return candidate, true
		} else if strings.EqualFold(name, scope.Model) {
			price, listed = candidate, true
		}
	}
	return price, listed
}
