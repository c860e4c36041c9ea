package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/policy"
	"github.com/clawtrail/clawtrail/internal/report"
	"github.com/clawtrail/clawtrail/internal/rules"
)

// detectionChecks has a row for each bad rule, for a policy that is on, and for each webhook.
func (s *survey) detectionChecks() (checks []check) {
	settings, err := s.home.Settings()
	if err != nil {
		return nil // the recorder's section says why
	}
	own := rules.Settings{Builtin: new(false), Folders: settings.Rules.Folders}
	for _, problem := range rules.Load(&own, string(s.home)).Problems {
		checks = append(checks, check{Section: "rules", Name: "file", Result: resultFailed, State: "left out", Detail: problem.Error(),
			Next: []string{"correct the rule, and restart the recorder"}})
	}
	checks = append(checks, s.policyChecks(settings)...)
	for i := range settings.Alerts.Webhooks {
		hook := &settings.Alerts.Webhooks[i]
		c := check{Section: "alerts", Name: hook.Cursor(), Detail: fmt.Sprintf("%s, %s and up, %s", hook.Format, hook.Severity, hook.Content)}
		if err := s.describeSink(&c); err != nil {
			c.Result, c.State, c.Detail = resultFailed, "unknown", err.Error()
		}
		c.Name = hook.Name
		checks = append(checks, c)
	}
	return checks
}

// policyChecks describes the running recorder's policy, since only that knows its own environment.
func (s *survey) policyChecks(settings *home.Settings) []check {
	running, wanted := s.recorder.Policy, cmp.Or(settings.Policy.Mode, policy.Off)
	c := check{Section: "policy", Name: "mode", Result: resultOK, State: cmp.Or(running.Mode, policy.Off)}
	switch {
	case running.Mode == "" && wanted == policy.Off:
		return nil
	case !s.recorder.Running:
		c.Result, c.State, c.Detail = resultWarning, "no recorder", "it is set to "+wanted+", but without a recorder every call runs"
	case c.State != wanted:
		c.Result, c.Detail, c.Next = resultFailed, "the settings say "+wanted, []string{"restart the recorder"}
	case len(running.Problems) > 0:
		c.Result, c.Detail = resultFailed, strings.Join(running.Problems, "; ")
		c.Next = []string{"correct [policy] in " + s.home.Path(home.SettingsName) + ", and restart the recorder"}
	default:
		c.Detail = report.Count(int64(len(running.Rules)), "rule") + "; provider: " + cmp.Or(running.Provider, "none")
	}
	return []check{c}
}
