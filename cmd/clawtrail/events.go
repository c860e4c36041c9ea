package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

const followInterval = 200 * time.Millisecond

func (a *app) eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "events [TEXT]",
		SuggestFor: []string{"log", "logs", "list", "ls", "search", "find", "grep", "history", "who", "approvals", "tail"},
		Short:      "List who made the agent do what",
		Long: "List what happened, oldest first. The table gives a call and its result one line, and leaves out\n" +
			"turns, reasoning and token counts unless --all or a filter asks for them. A ~ marks what is\n" +
			"derived rather than observed. 'clawtrail show ID' has the whole of any line.\n\n" +
			"An event must pass every filter. Repeat a filter to match any of its values. TEXT is short for --search.",
		Example: `  clawtrail events --since 2h
  clawtrail events --person alice --on yesterday
  clawtrail events --action approval
  clawtrail events --path src/app.txt
  clawtrail events --search 'rm -rf' --since 7d
  clawtrail events --follow --severity medium
  clawtrail events --json | jq .command.command`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := cmd.Flags().Bool("json", false, "print every match as one JSON object a line")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on to print events as they are recorded")
	all := cmd.Flags().BoolP("all", "a", false, "give every event a line of the table")
	limit := limitFlag(cmd, "events")
	filters := a.addFleetFilters(cmd)
	cmd.MarkFlagsMutuallyExclusive("follow", "fleet")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		*filters.values["search"] = append(*filters.values["search"], args...)
		return filters.read(func(r *reading) error {
			list := eventList{reading: r, print: r.printEvents}
			if !*asJSON {
				list.print = r.eventTable(*follow)
				if !*all {
					list.detail = report.DetailFor(&r.query)
				}
			}
			n := limit(r.out, *asJSON)
			if *follow {
				return list.follow(untilSignal(cmd), n)
			}
			show := list.show
			if !*asJSON && !cmd.Flags().Changed("limit") {
				show = func(batch []ledger.Found) error { return list.showWithCommands(batch, n) }
			}
			if err := list.backlog(n, show); err != nil {
				return err
			}
			switch {
			case list.shown == 0 && list.matched > 0:
				r.out.note("Only turns, reasoning and token counts match: --all shows them.")
			case list.shown == 0:
				r.nothing("events")
			case list.more && !*asJSON:
				r.out.note("The latest %s. For earlier ones use --limit, --until or a filter.", report.Count(list.shown, "event"))
			}
			return nil
		})
	}
	return cmd
}

// An eventList prints the events that match.
type eventList struct {
	*reading
	detail report.Detail
	print  func([]ledger.Found) error

	matched, shown int64
	more           bool       // earlier events were left out
	began          event.Time // with the first that was not
}

func (l *eventList) show(batch []ledger.Found) error {
	shown := l.detail.Sift(batch)
	l.matched, l.shown = l.matched+int64(len(batch)), l.shown+int64(len(shown))
	if len(shown) == 0 {
		return nil
	}
	return l.print(shown)
}

// showWithCommands adds, for --path, the shell commands that name the file since a tool last reached it, such as the rm that removed it.
func (l *eventList) showWithCommands(batch []ledger.Found, n int) error {
	q := l.query
	for _, e := range batch {
		if e.Info.Action.Category() == "file" {
			q.Since = e.Time
		}
	}
	commands, err := l.CommandsNaming(q, n)
	if err != nil || len(commands) == 0 {
		return cmp.Or(err, l.show(batch))
	}
	batch = append(batch, commands...)
	slices.SortStableFunc(batch, func(a, b ledger.Found) int { return cmp.Compare(a.Time, b.Time) })
	defer l.out.note("Shell commands that name the file are listed from its last use by a file tool on. For all, use --search.")
	return l.show(batch)
}

// backlog hands use the latest n events, or all for zero.
func (l *eventList) backlog(n int, use func([]ledger.Found) error) error {
	if n == 0 {
		return l.Batches(l.query, use)
	}
	events, more, err := l.Latest(l.query, l.detail, n)
	if err != nil {
		return err
	}
	if l.more = more; more {
		l.began = events[0].Time
	}
	return use(events)
}

func (l *eventList) follow(ctx context.Context, n int) error {
	tail, err := l.Tail(l.reader)
	if err != nil {
		return err
	}
	show := func(batch []ledger.Found) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return l.show(batch)
	}
	err = l.backlog(n, func(batch []ledger.Found) error { return show(tail.Fresh(batch)) })
	if tail.Floor = l.began; err == nil && l.shown == 0 {
		l.out.note("Waiting for events.")
	}
	for err == nil && ctx.Err() == nil {
		time.Sleep(followInterval)
		err = tail.Poll(l.filters, show)
	}
	if ctx.Err() != nil {
		err = nil // an interrupt is the ordinary end
	}
	return err
}

// printEvents writes events as JSON lines.
func (r *reading) printEvents(events []ledger.Found) error {
	if err := report.WriteJSON(r.out, events); err != nil {
		return err
	}
	return r.out.Flush()
}

// eventTable returns a function that prints events as rows of one table.
func (r *reading) eventTable(following bool) func([]ledger.Found) error {
	t := r.out.table(column{title: "TIME"}, column{title: "ID"}, r.gatewayColumn(), column{title: "WHO ASKED", least: 14, most: 32},
		column{title: "SENDER", most: 40, spare: 2}, column{title: "WHERE", most: 32, spare: 1},
		column{title: "WHAT", least: 44, most: max(r.out.width, excerptWidth)})
	if following { // room for rows to come keeps the columns still
		copy(t.needs[3:], []int{14, 19, 23, excerptWidth})
	}
	return func(events []ledger.Found) error {
		layout := r.clock(r.Local(events[0].Time), ":05")
		for _, e := range events {
			s, who := report.Summarize(e.Event), r.Who(e.Event)
			if s.Verb == "decision" && s.Result != "" { // which leaves room for who made it
				s.Verb, s.Result = s.Result, ""
			}
			if e.Sender.Basis == event.BasisMessage {
				who = "~" + who
			}
			if e.Evidence.Attestation == event.Derived {
				s.Verb = "~" + s.Verb
			}
			if e.Session.ParentID != "" {
				s.Verb = "↳ " + s.Verb
			}
			if who != "" && (e.Info.Action != event.PromptSubmitted || e.Session.ParentID != "") {
				s.Verb = "  " + s.Verb // the agent's doing, under what was asked
			}
			if s.Result != "" {
				s.Result = " [" + s.Result + "]"
			}
			t.addRow(row{[]cell{{r.Local(e.Time).Format(layout), faint}, {e.Info.ID.Short(), faint}, gatewayCell(e.Gateway), {who, cyan},
				{e.Sender.Key(), faint}, {report.Where(e.Event), faint}, {s.Verb + " " + s.Object, lookOf(e.Event)}}, s.Result})
		}
		return t.flush()
	}
}

// lookOf returns the style that shows how much attention e deserves.
func lookOf(e *event.Event) style {
	switch rank := e.Severity.Rank(); {
	case rank >= event.SeverityHigh.Rank():
		return red
	case rank > 0:
		return yellow
	case e.Info.Action == event.PromptSubmitted:
		return bold
	case e.Tool.Name == "" && e.Subagent == nil && e.Info.Action != event.AgentMessage:
		return faint
	default:
		return plain
	}
}
