//go:build e2e

package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/clawtrail/clawtrail/e2e/truth"
)

// BenchmarkGatewayTurn times a turn with one command, from the chat message to the last model call,
// since OpenClaw paces its replies to Telegram. The processor time is the gateway's, over the whole turn.
//
//	go test -tags e2e ./e2e -run '^$' -bench GatewayTurn -benchtime 1x -timeout 20m
func BenchmarkGatewayTurn(b *testing.B) {
	const warmUp, timed = 5, 30
	for _, version := range []string{legacyOpenClaw, modernOpenClaw} {
		for _, plugin := range []struct {
			name, entry string
			commands    int
		}{{"without", `{"enabled": false}`, 0}, {"with", "", warmUp + timed}} {
			b.Run(version+"/"+plugin.name, func(b *testing.B) {
				var ms, cpu []float64
				for b.Loop() {
					h := newHost(b)
					account := truth.Load(b, h.play(play{version: version, scenario: "turns", entry: plugin.entry, args: []string{"--rounds", strconv.Itoa(warmUp + timed)}}))
					answered := map[string]time.Time{}
					for _, call := range account.ModelCalls {
						answered[call.Step] = call.Time
					}
					for i, step := range account.Steps[warmUp:] {
						ms = append(ms, float64(answered[step.ID].Sub(step.Started).Milliseconds()))
						cpu = append(cpu, step.CPUMS-account.Steps[warmUp+i-1].CPUMS)
					}
					if out, _, _ := h.try("events", "--json", "--action", "command.executed"); strings.Count(out, "\n") != plugin.commands {
						b.Fatalf("want %d commands on record, got:\n%s", plugin.commands, out)
					}
				}
				slices.Sort(ms)
				slices.Sort(cpu)
				b.ReportMetric(cpu[len(cpu)/2], "p50-cpu-ms/turn")
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(ms[len(ms)/4], "p25-ms/turn")
				b.ReportMetric(ms[len(ms)/2], "p50-ms/turn")
				b.ReportMetric(ms[len(ms)*3/4], "p75-ms/turn")
			})
		}
	}
}
