//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/bench/site"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

func (s *sweep) importing() {
	s.timed["source poll"] = true
	// importBy times an import from nothing, with no earlier writes still on their way to the disk.
	importBy := func(label string, begin func() *exec.Cmd) site.Cost {
		c := s.median(func() site.Cost {
			cmd := begin()
			syscall.Sync()
			return site.Run(cmd)
		})
		return s.row(label, c, fmt.Sprintf("%.1f MB/s", float64(s.history.Bytes)/1e6/c.Wall.Seconds()))
	}
	importBy("Floor: read the history", func() *exec.Cmd { return site.Command("find", s.state(), "-type", "f", "-exec", "cat", "{}", "+") })
	var at *site.Site
	afresh := func(settings string) func() *exec.Cmd {
		return func() *exec.Cmd {
			at = s.blank()
			at.State = s.state()
			at.Configure(settings)
			return at.Command("sync")
		}
	}
	importBy("`sync`, rules on", afresh(""))
	ours := importBy("`sync`, rules off", afresh("rules.enabled = false"))
	events := at.Totals(ledger.Query{}).Events
	each := at.Size(ledger.FileName) / events
	s.note("Ledger, rules off", "%s events of %d B", humanize.Comma(events), each)
	again := s.row("`sync` with nothing new", s.median(func() site.Cost { return site.Run(at.Command("sync")) }))
	usage := s.command(at, "usage --by day")
	s.timed["command sync"] = true

	speed := float64(s.history.Bytes) / 1e6 / ours.Wall.Seconds()
	s.goal("Import at 75 MB/s", speed >= 75, "%.1f MB/s", speed)
	s.goal("Import in 150 MiB", ours.Peak <= 150<<20, "%s", mebibytes(ours.Peak))
	sessions := strings.Count(site.Output(at.Command("sessions", "--json")), "\n")
	allowed := 20 * time.Millisecond * time.Duration(max(sessions, 560)) / 560
	s.goal("Sync with nothing new in 20 ms for each 560 sessions", again.Wall <= allowed, "%s, for %d", seconds(again.Wall), sessions)
	s.goal("800 B of disk for an event", each <= 800, "%d B", each)
	if s.history.Format != history.JSONL {
		return // agentsview cannot read the other format, and ccusage takes minutes
	}
	if s.agentsview != "" {
		data := filepath.Join(s.scratch, "agentsview")
		defer site.Remove(data)
		sync := func() *exec.Cmd {
			// It gets no network.
			return s.peer([]string{"OPENCLAW_DIR=" + filepath.Join(s.state(), "agents"), "AGENTSVIEW_DATA_DIR=" + data}, "unshare", "-rn", s.agentsview, "sync")
		}
		theirs := importBy("agentsview `sync`", func() *exec.Cmd { site.Remove(data); return sync() })
		s.row("agentsview with nothing new", s.median(func() site.Cost { return site.Run(sync()) }))
		s.timesFaster("Import at 2 times agentsview's rate", 2, ours, theirs)
	}
	if s.ccusage != "" {
		theirs := s.row("ccusage `daily`", s.median(func() site.Cost {
			return site.Run(s.peer([]string{"OPENCLAW_DIR=" + s.state()}, s.ccusage, "openclaw", "daily", "--json", "--offline"))
		}))
		s.timesFaster("Usage 5 times as fast as ccusage", 5, usage, theirs)
	}
}

func (s *sweep) peer(env []string, name string, args ...string) *exec.Cmd {
	cmd := site.Command(name, args...)
	cmd.Dir, cmd.Env = s.scratch, append([]string{"HOME=" + s.scratch, "PATH=/usr/bin:/bin"}, env...)
	return cmd
}

func (s *sweep) timesFaster(what string, goal float64, ours, theirs site.Cost) {
	ratio := theirs.Wall.Seconds() / ours.Wall.Seconds()
	s.goal(what, ratio >= goal, "%.2f times", ratio)
}
