//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/clawtrail/clawtrail/bench/site"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const (
	queryGoal = 200 * time.Millisecond
	hitGoal   = time.Second
	missGoal  = 2 * time.Second
)

// latestPrompt returns an event whose id, run and session the rows ask for.
func latestPrompt(at *site.Site) *event.Event {
	reader := site.Must(ledger.Open(at.Home))
	defer reader.Close()
	return site.Must(reader.Collect(ledger.Query{Actions: []string{string(event.PromptSubmitted)}, Newest: true, Limit: 1}))[0]
}

func (s *sweep) reading() {
	at := s.imported()
	s.row("Floor: read the ledger", s.median(func() site.Cost { return site.Run(site.Command("cat", at.Path(ledger.FileName))) }))
	var query, hit, miss slowest
	ask := func(goal *slowest, line string, value ...string) { goal.add(line, s.command(at, line, value...)) }
	for _, line := range []string{
		"events", "events --sender telegram:1001 --action command", "events --action approval.expired", "events --severity critical", "events --path a.go",
		"sessions", "sessions --tool exec",
		"usage --by person,day,model", "usage --source poll", "usage --source plugin", "usage --action token",
		"coverage", "coverage --by run", "checkpoint",
	} {
		ask(&query, line)
	}
	prompt := latestPrompt(at)
	ask(&query, "show EVENT", prompt.Info.ID.Short())
	ask(&query, "show RUN", prompt.Turn.ID)
	ask(&query, "show SESSION", prompt.Session.ID)
	ask(&hit, "events --search error")
	ask(&miss, "events --search no-such-text")
	ask(&miss, "events --search a+rose+is+not+an+onion")
	s.within("A query", queryGoal, query)
	s.within("A search's first page", hitGoal, hit)
	s.within("A search without a match", missGoal, miss)

	s.command(at, "events --json")
	s.command(at, "export --format csv")
	s.command(at, "export")
	bundle := filepath.Join(s.scratch, "week.bundle")
	defer site.Remove(bundle)
	s.once(at, "export --since 2026-09-24 -o BUNDLE", bundle)
	s.command(at, "verify BUNDLE", bundle)
	s.command(at, "verify")
	scan, rules := s.command(at, "scan"), strings.Count(site.Output(at.Command("rules", "list", "--json")), "\n")
	s.goal("Scan at 50,000 events/s in 200 MiB", perSecond(s.events, scan.Wall) >= 50_000 && scan.Peak < 200<<20,
		"%s in %s, by %d rules", rate(s.events, scan.Wall), mebibytes(scan.Peak), rules)
}

func (s *sweep) keeping() {
	from, at, backup := s.imported(), s.blank(), filepath.Join(s.scratch, "backup")
	s.row("Floor: copy the ledger", site.Run(site.Command("dd", "if="+from.Path(ledger.FileName), "of="+backup, "bs=1M", "conv=fsync")))
	site.Remove(backup)
	s.once(from, "backup FOLDER", backup)
	s.once(at, "restore FOLDER", backup)
	site.Remove(backup)
	s.once(at, "reindex")
	s.once(at, "erase --session SESSION", latestPrompt(at).Session.ID)
	s.once(at, "erase --sender telegram:1001")
	secret := at.Path("secret")
	site.Check(os.WriteFile(secret, []byte("made-up-and-in-no-event"), 0o600))
	s.once(at, "erase --secret-file FILE", secret)
	s.once(at, "prune --older-than 2026-09-10") // half of the history
}

// fixed times what does not depend on the ledger's size.
func (s *sweep) fixed() {
	at := s.blank()
	s.row("Floor: start a process", s.median(func() site.Cost { return site.Run(site.Command("true")) }))
	for _, line := range []string{"version", "help", "completion bash", "completion zsh", "completion fish", "completion powershell", "rules list", "rules test", "demo --no-dashboard", "otlp print-config"} {
		s.command(at, line)
	}
	for _, line := range []string{"install", "uninstall", "token create reader", "token list", "token revoke reader"} {
		s.once(at, line)
	}
	shapes := site.Must(filepath.Glob("testdata/shapes/*.jsonl"))
	s.command(at, "capture FILE", shapes[len(shapes)-1])
	at.Configure(intakeSettings)
	defer at.Serve().Stop()
	s.command(at, "run --folder FOLDER -- true", intakeFolder(at))
	s.gatewayThread()
	s.policy()
}
