package report

import (
	"cmp"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Choice is a value of a filter, with the number of events that it would leave.
type Choice struct {
	Value  string `json:"value"`
	Events int64  `json:"events"`
}

// Choices counts what matches q for each value of the action, tool, severity and source filters, the commonest first.
func (v *View) Choices(q ledger.Query) (map[string][]Choice, error) {
	kinds, err := v.Kinds(q)
	counts := map[[2]string]int64{}
	for kind, n := range kinds {
		counts[[2]string{"action", string(kind.Action)}] += n
		counts[[2]string{"tool", kind.Tool}] += n
		for _, severity := range event.Severities[1 : kind.Severity.Rank()+1] {
			counts[[2]string{"severity", string(severity)}] += n
		}
		for _, source := range kind.Sources.Names() {
			counts[[2]string{"source", source}] += n
		}
	}
	choices := map[string][]Choice{}
	for key, n := range counts {
		if key[1] != "" {
			choices[key[0]] = append(choices[key[0]], Choice{key[1], n})
		}
	}
	for filter, list := range choices {
		slices.SortFunc(list, func(a, b Choice) int {
			if filter == "severity" {
				return cmp.Compare(event.Severity(a.Value).Rank(), event.Severity(b.Value).Rank())
			}
			return cmp.Or(cmp.Compare(b.Events, a.Events), cmp.Compare(a.Value, b.Value))
		})
	}
	return choices, err
}
