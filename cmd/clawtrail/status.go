package main

import (
	"context"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/web"
)

// statusSections are the parts of status, in order.
var statusSections = []section{
	(*survey).gatewayChecks,
	(*survey).pluginChecks,
	(*survey).configChecks,
	(*survey).recorderChecks,
	(*survey).sourceChecks,
	(*survey).otlpChecks,
	(*survey).detectionChecks,
	(*survey).sinkChecks,
	(*survey).profileChecks,
}

// A check is one row of status, which the dashboard shows too.
type check = web.Check

const (
	resultOK      = web.OK
	resultInfo    = web.Info
	resultWarning = web.Warning
	resultFailed  = web.Failed
)

// A section is one part of status.
type section = func(*survey) []check

// survey is what the sections share. Each thing is read once.
type survey struct {
	app     *app
	gateway openclaw.Gateway
	home    home.Dir
	sites   []install.Report

	config    *openclaw.Config // nil when it cannot be read
	configErr error
	override  string // a copy of the plugin that the config names

	outside          string // the socket of another home's recorder that the plugin sends to
	socketConfigured bool

	recorder    recorder.Status
	recorderErr error
	sources     sources
}

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Check that the gateway is being recorded",
		Long:    "Check the plugin, the gateway's config, the recorder and each source, and say how to put\nright whatever is wrong. The exit status is 1 when a check fails.",
		Example: "  clawtrail status\n  clawtrail status --profile work --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			checks, err := a.checks(cmd.Context(), (*survey).sections)
			if err != nil {
				return err
			}
			if err := printChecks(cmd.OutOrStdout(), checks, asJSON); err != nil {
				return err
			}
			if slices.ContainsFunc(checks, func(c check) bool { return c.Result == resultFailed }) {
				return errCheckFailed
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each check")
	return cmd
}

// checks returns the rows of the parts of status that sections chooses.
func (a *app) checks(ctx context.Context, sections func(*survey) []section) (checks []check, err error) {
	s, err := a.survey(ctx)
	if err != nil {
		return nil, err
	}
	for _, part := range sections(s) {
		checks = append(checks, part(s)...)
	}
	return checks, nil
}

func (a *app) survey(ctx context.Context) (*survey, error) {
	gateway, err := a.gateway()
	if err != nil {
		return nil, err
	}
	s := &survey{app: a, gateway: gateway, sites: install.Survey(gateway)}
	if s.home, err = a.anyHome(); err != nil {
		return nil, err
	}
	s.outside, s.socketConfigured = outsideSocket(gateway, s.home)
	if s.config, s.configErr = s.gateway.ReadConfig(); s.configErr == nil {
		s.override = install.Override(s.gateway, s.config)
	}
	s.recorder, s.recorderErr = recorder.ReadStatus(ctx, s.home)
	s.sources = s.readSources(ctx)
	return s, nil
}

func printChecks(out io.Writer, checks []check, asJSON bool) error {
	if asJSON {
		for _, c := range checks {
			if err := printJSON(out, c); err != nil {
				return err
			}
		}
		return nil
	}
	var steps []string
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	say(table, "CHECK\tRESULT\tSTATE\tDETAIL")
	for _, c := range checks {
		say(table, "%s\t%s\t%s\t%s", c.Section+" "+c.Name, string(c.Result), c.State, c.Detail)
		for _, step := range c.Next {
			// A step that several checks ask for, such as a restart, is done once, last.
			steps = append(slices.DeleteFunc(steps, func(s string) bool { return s == step }), step)
		}
	}
	if err := table.Flush(); err != nil || len(steps) == 0 {
		return err
	}
	say(out, "\nNext:")
	for _, step := range steps {
		say(out, "  - %s", step)
	}
	return nil
}

// sections returns the parts of status that this account can tell of.
func (s *survey) sections() []section {
	switch {
	case s.recorder.Apart.UID != "":
		return []section{(*survey).apartChecks, (*survey).sourceChecks, (*survey).otlpChecks, (*survey).detectionChecks, (*survey).sinkChecks}
	case s.outside != "":
		return []section{(*survey).gatewayChecks, (*survey).pluginChecks, (*survey).configChecks, (*survey).outsideChecks, (*survey).profileChecks}
	}
	return statusSections
}
