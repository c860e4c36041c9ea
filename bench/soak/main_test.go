//go:build linux

package main

import "testing"

func TestOnlyLastingGrowthIsAFault(t *testing.T) {
	for name, test := range map[string]struct {
		at   func(second int64) int64
		flat bool
	}{
		"a warm-up":  {func(s int64) int64 { return min(s, 200) }, true},
		"a sawtooth": {func(s int64) int64 { return 60 + s%40 }, true},
		"a leak":     {func(s int64) int64 { return 60 + s/30 }, false},
	} {
		g := gauge{slack: 8}
		for second := range int64(1200) {
			g.values = append(g.values, test.at(second))
		}
		if g.flat() != test.flat {
			t.Errorf("%s: flat is %v", name, !test.flat)
		}
	}
}
