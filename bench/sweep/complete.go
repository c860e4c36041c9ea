//go:build linux

package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/bench/site"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/web"
)

const needsFleet = "it needs a fleet's cluster"

// leftOut says why each of these is not timed.
var leftOut = map[string]string{
	"command service install":   "it changes the machine's services",
	"command service uninstall": "it changes the machine's services",
	"command gateways":          needsFleet,
	"route GET /api/gateways":   needsFleet,
	"sink opensearch":           needsFleet,
	"source recorder":           "it is the recorder's reports on itself",
}

// checkComplete prints what is left out, and fails if the product has anything else that was not timed.
func (s *sweep) checkComplete() {
	var untimed []string
	var reasons table
	for kind, names := range map[string][]string{
		"command": commands(s.blank()),
		"route":   slices.Collect(maps.Keys(web.New(web.Options{}).Routes())),
		"source":  event.SourceNames,
		"sink":    forward.Types(),
	} {
		for _, name := range names {
			if name = kind + " " + name; !s.timed[name] && leftOut[name] == "" {
				untimed = append(untimed, name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(leftOut)) {
		reasons.set(name, "Why", leftOut[name])
	}
	if reasons.print("Left out"); len(untimed) > 0 {
		slices.Sort(untimed)
		site.Failf("neither timed nor named as left out: %s", strings.Join(untimed, ", "))
	}
}

// commands lists the binary's commands under a parent, by what it offers to a shell's completion.
func commands(at *site.Site, parent ...string) (all []string) {
	for line := range strings.Lines(site.Output(at.Command(slices.Concat([]string{"__complete"}, parent, []string{""})...))) {
		if name, _, described := strings.Cut(line, "\t"); described && !strings.HasPrefix(name, "-") {
			path := append(slices.Clip(parent), name)
			if strings.Contains(site.Output(at.Command(append(slices.Clip(path), "--help")...)), "\nAvailable Commands:") {
				all = append(all, commands(at, path...)...)
			} else {
				all = append(all, strings.Join(path, " "))
			}
		}
	}
	return all
}
