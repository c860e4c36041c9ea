package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/report"
)

const (
	excerptLines = 12  // of each text in a timeline, without --full
	excerptWidth = 400 // of each such line
)

func (a *app) showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Print an event, or a run or session as a timeline",
		Long: "Print one event in full, or the timeline of a run or session with its subagents nested.\n" +
			"ID is an id, in full or as the tables abbreviate it, or a session key.",
		Example: `  clawtrail show 3af4edd6c1
  clawtrail show 3af4edd6c1 --versions
  clawtrail show agent:main:main --since today
  clawtrail show 46168bc4 --full | less`,
		Args: cobra.ExactArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print every event as one JSON object a line")
	full := cmd.Flags().Bool("full", false, "print long text whole")
	versions := cmd.Flags().Bool("versions", false, "print each version of an event, as later sources changed it")
	filters := a.addFleetFilters(cmd)
	cmd.MarkFlagsMutuallyExclusive("versions", "fleet")
	cmd.ValidArgsFunction = filters.completion(func(view *report.View) ([]string, error) { return view.Values("session") })
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return filters.read(func(r *reading) error {
			subject, err := r.Find(args[0])
			if err != nil {
				return err
			}
			t := timeline{reading: r, full: *full || subject.Kind == "event"}
			detail, show := min(report.Calls, report.DetailFor(&r.query)), t.step
			switch {
			case *versions && subject.Kind != "event":
				return usageErrorf("--versions takes an event's id, and %s is a %s", args[0], subject.Kind)
			case *versions:
				detail, show = report.Everything, func(s report.Step) error { return t.versions(s, *asJSON) }
			case *asJSON:
				detail, show = report.Everything, func(s report.Step) error { return printJSON(r.out, s.Event) }
			case subject.Kind == "event":
				show = t.sheet
			}
			steps := 0
			total, err := r.Timeline(subject, r.query, detail, func(s report.Step) error { steps++; return show(s) })
			switch {
			case err != nil:
			case steps == 0:
				r.nothing("events of this " + subject.Kind)
			case !*asJSON && subject.Kind != "event":
				t.footer(&total.Usage)
			}
			return err
		})
	}
	return cmd
}

// A timeline prints events at length.
type timeline struct {
	*reading
	full bool

	day    string
	places []place // the last at each depth
}

// A place is what a heading names, so that the lines below it need not.
type place struct{ session, run, who string }

// line prints text that is already safe, and reports whether the output has failed.
func (t *timeline) line(indent string, parts ...string) error {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	_, err := fmt.Fprintln(t.out, strings.TrimRight(indent+strings.Join(parts, gutter), " "))
	return err
}

// asker names the person behind e in full, and where they asked.
func (t *timeline) asker(e *event.Event) string {
	who := t.Who(e)
	if key := e.Sender.Key(); key != "" && key != who {
		who += " (" + key + ")"
	}
	if e.Turn.Job != "" {
		who += " job " + e.Turn.Job
	}
	if where := report.Where(e); where != "" && who != "" {
		who += " in " + where
	}
	return strings.TrimSpace(who)
}

// headings prints what has changed since the last step: its session, day, run or asker.
func (t *timeline) headings(s report.Step, indent string) {
	if s.Depth < len(t.places)-1 {
		fmt.Fprintln(t.out) // a subagent's work ends
	}
	t.places = append(t.places, make([]place, max(0, s.Depth+1-len(t.places)))...)[:s.Depth+1]
	last, paint := &t.places[s.Depth], t.out.paint
	if session := cmp.Or(s.Session.ID, s.GenAI.Conversation.ID); session != last.session {
		if *last = (place{session: session}); t.day != "" {
			fmt.Fprintln(t.out)
		}
		fmt.Fprintln(t.out, indent+paint(safe(strings.TrimSpace("Session "+s.Session.ID)), bold)+gutter+safe(s.GenAI.Conversation.ID)+onGateway(s.Event))
	}
	if day := t.Local(s.Time).Format("Monday 2 January 2006, MST"); day != t.day {
		t.day = day
		fmt.Fprintln(t.out, indent+paint(day, faint))
	}
	if here := (place{last.session, s.Turn.ID, t.asker(s.Event)}); here != *last {
		*last = here
		heading := paint(safe(here.who), cyan)
		if here.run != "" {
			heading = paint("Run "+safe(report.ShortID(here.run)), bold) + gutter + heading
		}
		if fmt.Fprintln(t.out); heading != "" {
			fmt.Fprintln(t.out, indent+heading)
		}
	}
}

func (t *timeline) step(s report.Step) error {
	if s.Info.Action == event.TurnStarted && len(t.query.Actions) == 0 && t.query.Search == "" {
		return nil // its heading says as much
	}
	indent := strings.Repeat("    ", s.Depth)
	t.headings(s, indent)
	start := t.Local(s.Time).Format(time.TimeOnly) + gutter + s.Info.ID.Short()
	summary, look, paint := report.Summarize(s.Event), lookOf(s.Event), t.out.paint
	ending := strings.Trim(summary.Result+", "+report.Duration(s.Event), ", ")
	if ending != "" {
		ending = "[" + ending + "]"
	}
	room := excerptWidth
	if t.out.width > 0 {
		room = max(20, t.out.width-len(indent+start+gutter+summary.Verb+" "+gutter+ending))
	}
	// What the line holds whole is not repeated below it, and what it cannot hold is not begun.
	object := oneLine(summary.Object, room)
	passages := slices.DeleteFunc(report.Passages(s.Event), func(p report.Passage) bool {
		text := strings.TrimSpace(p.Text)
		return strings.HasSuffix(object, text) && (p.Kind != "output" && p.Kind != "result")
	})
	if len(passages) > 0 && passages[0].Text == summary.Object {
		object = ""
	}
	err := t.line(indent, paint(start, faint), paint(strings.TrimSpace(safe(summary.Verb)+" "+object), look), paint(safe(ending), look))
	indent += strings.Repeat(" ", len(time.TimeOnly+gutter))
	for _, p := range passages {
		t.passage(indent, p)
	}
	for _, caveat := range report.Caveats(s.Event) {
		fmt.Fprintln(t.out, indent+paint("~ "+safe(caveat), yellow))
	}
	return err
}

// passage prints recorded text behind a margin, which keeps it from passing for ours.
func (t *timeline) passage(indent string, p report.Passage) {
	margin := cmp.Or(map[string]string{"command": "$ ", "arguments": "> ", "error": "! "}[p.Kind], "│ ")
	lines := strings.Split(strings.TrimRight(p.Text, "\r\n"), "\n")
	shown := len(lines)
	if !t.full && shown > excerptLines+1 && p.Kind != "command" {
		shown = excerptLines
	}
	for _, line := range lines[:shown] {
		look := plain
		switch {
		case p.Kind == "error", p.Kind == "diff" && strings.HasPrefix(line, "-"):
			look = red
		case p.Kind == "diff" && strings.HasPrefix(line, "+"):
			look = green
		}
		line = safe(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "))
		if !t.full && p.Kind != "command" {
			line = runewidth.Truncate(line, excerptWidth, "…")
		}
		if t.out.width > 0 {
			line = runewidth.Wrap(line, max(20, t.out.width-len(indent)-2))
		}
		for piece := range strings.SplitSeq(line, "\n") {
			fmt.Fprintln(t.out, strings.TrimRight(indent+t.out.paint(margin, faint)+t.out.paint(piece, look), " "))
		}
	}
	if rest := int64(len(lines) - shown); rest > 0 {
		fmt.Fprintln(t.out, indent+t.out.paint("… "+report.Count(rest, "more line")+" with --full", faint))
	}
}

func (t *timeline) footer(u *report.Usage) {
	if u.Calls+u.Tokens+u.Lacks.Compactions == 0 {
		return
	}
	fmt.Fprintf(t.out, "\n%s: %s in, %s out, %s cache read, %s cache write.\n", report.Count(u.Calls, "model call"),
		number(u.Input).text, number(u.Output).text, number(u.CacheRead).text, number(u.CacheWrite).text)
	if u.Estimate > 0 {
		fmt.Fprintf(t.out, "OpenClaw estimates their cost at %s.\n", cost(u.Estimate, u.Lacks.Short()))
	}
	if u.Repriced > 0 {
		fmt.Fprintf(t.out, "With the prices in config.toml it is %s.\n", cost(u.Repriced, u.Lacks.Short()))
	}
	t.printLacks(u)
}

// sheet prints all that is known of one event.
func (t *timeline) sheet(s report.Step) error {
	summary := report.Summarize(s.Event)
	err := t.line("", t.out.paint(safe(string(s.Info.Action)), bold), oneLine(summary.Verb+" "+summary.Object, cmp.Or(t.out.width, excerptWidth)-len(s.Info.Action)-len(gutter)))
	facts := t.Facts(s.Event)
	decisions, failed := t.Decisions(s.Event)
	for _, e := range decisions {
		facts = append(facts, report.Fact{Name: "Approval", Value: report.Decision(e) + ", in " + e.Info.ID.Short()})
	}
	for _, fact := range facts {
		fmt.Fprintf(t.out, "  %s%s\n", t.out.paint(fmt.Sprintf("%-11s", fact.Name), faint), safe(fact.Value))
	}
	for _, p := range report.Passages(s.Event) {
		fmt.Fprintln(t.out, "\n"+t.out.paint(p.Kind, bold))
		t.passage("  ", p)
	}
	// A client can choose its run's id, which must not become a command to paste.
	if run := cmp.Or(s.Turn.ID, s.Session.ID); run != "" && plainWord(run) {
		t.out.note("For what led to it: clawtrail show %s%s", report.ShortID(run), map[bool]string{true: " --fleet"}[t.Fleet])
	}
	return cmp.Or(err, failed, t.noteVersions(s.Event))
}
