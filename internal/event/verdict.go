package event

import (
	"cmp"
	"slices"
)

// Verdict is the policy's word on a tool call. Its zero value allows the call and leaves no record.
type Verdict struct {
	Deny   bool `json:"deny,omitzero"`
	DryRun bool `json:"dryRun,omitzero"`
	// Failure says why the call goes ahead unchecked, as in "provider_timeout".
	Failure string `json:"failure,omitzero"`

	Rule     string   `json:"rule,omitzero"`
	Severity Severity `json:"severity,omitzero"`
	// Title and Reason are a rule's, which were written before there was a call.
	Title  string `json:"title,omitzero"`
	Reason string `json:"reason,omitzero"`
	// Said is a provider's reason. It may quote the call, and so is recorded text.
	Said string `json:"said,omitzero"`
}

// Blocks reports whether the call is not to run.
func (v *Verdict) Blocks() bool { return v.Deny && !v.DryRun }

// Describe makes e, which describes a call, the record of v.
func (v *Verdict) Describe(e *Event) {
	e.Policy = &Policy{ID: v.Rule, Name: v.Title, Reason: v.Reason, Decision: "deny", Enforcement: "enforce"}
	e.Info.Action, e.Severity, e.Error = PolicyDenied, SeverityHigh, Error{v.Failure, v.Said}
	if slices.Contains(Severities, v.Severity) {
		e.Severity = v.Severity
	}
	switch {
	case !v.Deny:
		e.Info.Action, e.Severity = PolicyFailed, SeverityMedium
		e.Policy.Decision, e.Policy.Enforcement, e.Error.Type = "allow", "", cmp.Or(v.Failure, "unknown")
	case v.DryRun:
		e.Info.Action, e.Policy.Enforcement = PolicyWouldDeny, "dry-run"
	}
}
