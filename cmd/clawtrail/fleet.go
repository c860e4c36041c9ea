package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/report"
	"github.com/clawtrail/clawtrail/internal/web"
)

// addFleetFilters is addFilters for a command that can also read a fleet.
func (a *app) addFleetFilters(cmd *cobra.Command) *filters {
	cmd.Flags().Bool("fleet", false, "answer across all the gateways that forward to OpenSearch")
	return a.addFilters(cmd)
}

func onFleet(cmd *cobra.Command) bool {
	on, _ := cmd.Flags().GetBool("fleet") // false for a command that has no such flag
	return on
}

// readFleet runs use with the fleet that the settings name.
func (a *app) readFleet(ctx context.Context, use func(*fleet.Reader) error) error {
	dir, err := a.home()
	if err != nil {
		return err
	}
	settings, err := dir.Settings()
	if err != nil {
		return err
	}
	cluster, err := settings.OpenFleet(string(dir))
	if errors.Is(err, forward.ErrNoFleet) {
		return fmt.Errorf("%w in %s", err, dir.Path(home.SettingsName))
	} else if err != nil {
		return err
	}
	defer cluster.Close()
	return use(cluster.Reader(ctx))
}

// serveFleet serves the fleet's dashboard until an interrupt.
func (a *app) serveFleet(cmd *cobra.Command, dir home.Dir, onlyPrint bool) error {
	settings, err := dir.Settings()
	if err != nil {
		return err
	}
	ctx := untilSignal(cmd)
	// What is wrong with the settings is better said here than on a page.
	if err := a.readFleet(ctx, func(r *fleet.Reader) error { _, err := r.Resolve(event.ID{}.String()); return err }); err != nil {
		return err
	}
	return web.New(web.Options{
		Home: dir, Settings: settings.Dashboard, Fleet: a.readFleet, Recording: func(context.Context) bool { return true },
		Names: func() (report.People, report.Prices, error) { return a.names(func(string, ...any) {}) },
		Listening: func(link string) {
			go func() { // a browser may not return
				if err := showLink(cmd, dir, link, onlyPrint); err != nil {
					say(cmd.ErrOrStderr(), "clawtrail: %s", err.Error())
				}
			}()
			say(cmd.ErrOrStderr(), "Serving the fleet's dashboard until Ctrl-C.")
		},
	}).ServeFleet(ctx)
}

// gatewayColumn has a place only in a table of a fleet's.
func (r *reading) gatewayColumn() column {
	return column{title: "GATEWAY", least: 12, most: 32, absent: !r.Fleet}
}

func gatewayCell(gateways ...event.Gateway) cell {
	var names []string
	for _, g := range gateways {
		names = append(names, g.Name)
	}
	return cell{text: strings.Join(names, ", ")}
}

// onGateway ends a heading with e's gateway, if it is in a fleet.
func onGateway(e *event.Event) string {
	if e.Gateway.ID == "" {
		return ""
	}
	return gutter + "on " + safe(e.Gateway.Name)
}

func (a *app) gatewaysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gateways",
		Short: "List a fleet's gateways, and which have gone quiet",
		Long: "List the gateways that forward to OpenSearch, the quiet ones first. A running recorder is heard\n" +
			"every five minutes, however idle its gateway. With --quiet, the exit status is 1 if any is quiet.",
		Example:           "  clawtrail gateways\n  clawtrail gateways --quiet --since 1h --json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := cmd.Flags().Bool("json", false, "print each gateway as one JSON object a line")
	onlyQuiet := cmd.Flags().Bool("quiet", false, "list only the quiet ones")
	since := cmd.Flags().String("since", fmt.Sprintf("%dm", fleet.QuietAfter/event.Minute), "a gateway is quiet unless it was heard from this `time` on")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		now, out := time.Now(), newScreen(cmd)
		start, _, err := report.ParseTime(*since, now)
		if err != nil {
			return usageErrorf("%w", err)
		}
		return a.readFleet(cmd.Context(), func(reader *fleet.Reader) error {
			all, err := reader.Gateways(event.At(start))
			if err != nil {
				return err
			}
			quiet := slices.DeleteFunc(slices.Clone(all), func(g *fleet.Gateway) bool { return !g.Quiet })
			shown := all
			if *onlyQuiet {
				shown = quiet
			}
			if *asJSON {
				err = errors.Join(printEach(out, shown), out.Flush())
			} else {
				err = gatewayTable(out, shown, now)
				out.note("Quiet: %s of %s.", humanize.Comma(int64(len(quiet))), report.Count(int64(len(all)), "gateway"))
			}
			switch {
			case err != nil && !closedPipe(err):
				return err
			case *onlyQuiet && len(quiet) > 0:
				return &exitError{status: exitFailed}
			}
			return nil
		})
	}
	return cmd
}

func gatewayTable(out *screen, gateways []*fleet.Gateway, now time.Time) error {
	t := out.table(column{title: "GATEWAY", least: 12, most: 48}, column{title: "ID"}, column{title: "STATE"}, column{title: "LAST HEARD"},
		column{title: "LAST ACTION", spare: 1}, column{title: "EVENTS", right: true, spare: 2}, column{title: "SENDS", spare: 3})
	ago := func(at event.Time) cell {
		if at == 0 {
			return cell{"never", faint}
		}
		return cell{text: humanize.RelTime(at.Std(), now, "ago", "ahead")}
	}
	for _, g := range gateways {
		state, sends := cell{"reporting", green}, "metadata"
		if g.Quiet {
			state = cell{"quiet", red}
		}
		if g.Content {
			sends = "content"
		}
		t.add(cell{g.Name, cyan}, cell{g.ID, faint}, state, ago(g.Heard), ago(g.LastAction), number(g.Events), cell{text: sends})
	}
	return t.flush()
}
