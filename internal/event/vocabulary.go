package event

import (
	"slices"
	"strings"
)

// Action says what happened.
type Action string

// The actions.
const (
	SessionStarted    Action = "session.started"
	SessionEnded      Action = "session.ended"
	SessionCompacting Action = "session.compacting"
	SessionCompacted  Action = "session.compacted"
	SessionError      Action = "session.error" // a model call failed
	PromptSubmitted   Action = "prompt.submitted"
	TurnStarted       Action = "turn.started"
	TurnCompleted     Action = "turn.completed"
	TurnEnriched      Action = "turn.enriched" // another plugin attached context
	AgentMessage      Action = "agent.message"
	AgentReasoning    Action = "agent.reasoning"
	ModelFallback     Action = "model.fallback"
	TokenUsage        Action = "token.usage"
	ToolInvoked       Action = "tool.invoked"
	ToolCompleted     Action = "tool.completed"
	ToolFailed        Action = "tool.failed"
	CommandExecuted   Action = "command.executed"
	FileRead          Action = "file.read"
	FileCreated       Action = "file.created"
	FileModified      Action = "file.modified"
	MCPToolInvoked    Action = "mcp.tool_invoked"
	SubagentStarted   Action = "subagent.started"
	SubagentStopped   Action = "subagent.stopped"
	ApprovalRequested Action = "approval.requested"
	ApprovalAllowed   Action = "approval.allowed"
	ApprovalDenied    Action = "approval.denied"
	ApprovalExpired   Action = "approval.expired"
	FindingRaised     Action = "finding.raised"
	PolicyDenied      Action = "policy.denied"
	PolicyWouldDeny   Action = "policy.would_deny" // in a dry run
	PolicyFailed      Action = "policy.failed"     // a call ran unchecked
	TelemetryLog      Action = "telemetry.log"
	TelemetryMetric   Action = "telemetry.metric"
	TelemetrySpan     Action = "telemetry.span"
	EchoToolCall      Action = "echo.tool_call" // OTLP reported what another source accounts for
	EchoUsage         Action = "echo.usage"
	EchoTurn          Action = "echo.turn"
	Gap               Action = "health.gap"
	CapabilityDrift   Action = "health.capability_drift"
	RecorderStarted   Action = "recorder.started"
	RecorderStopped   Action = "recorder.stopped"
	SettingsChanged   Action = "recorder.settings_changed"
	LedgerPruned      Action = "ledger.pruned"
	LedgerErased      Action = "ledger.erased"
	LedgerRestored    Action = "ledger.restored"
	LedgerReindexed   Action = "ledger.reindexed"
)

// Actions lists every action.
var Actions = []Action{
	SessionStarted, SessionEnded, SessionCompacting, SessionCompacted, SessionError,
	PromptSubmitted, TurnStarted, TurnCompleted, TurnEnriched, AgentMessage, AgentReasoning, ModelFallback, TokenUsage,
	ToolInvoked, ToolCompleted, ToolFailed, CommandExecuted, FileRead, FileCreated, FileModified, MCPToolInvoked,
	SubagentStarted, SubagentStopped, ApprovalRequested, ApprovalAllowed, ApprovalDenied, ApprovalExpired,
	TelemetryLog, TelemetryMetric, TelemetrySpan, EchoToolCall, EchoUsage, EchoTurn,
	PolicyDenied, PolicyWouldDeny, PolicyFailed,
	FindingRaised, Gap, CapabilityDrift, RecorderStarted, RecorderStopped, SettingsChanged,
	LedgerPruned, LedgerErased, LedgerRestored, LedgerReindexed,
}

// Category groups actions, mostly by their first word.
func (a Action) Category() string {
	switch first, _, _ := strings.Cut(string(a), "."); first {
	case "subagent", "turn", "model":
		return "session"
	case "token":
		return "metric"
	case "recorder", "ledger":
		return "health"
	default:
		return first
	}
}

// IsEcho reports whether a only says that OTLP reported something too.
func (a Action) IsEcho() bool { return a == EchoToolCall || a == EchoUsage || a == EchoTurn }

// IsResult reports whether a is the second half of a tool call.
func (a Action) IsResult() bool {
	switch a {
	case ToolCompleted, ToolFailed, CommandExecuted, FileRead, FileCreated, FileModified, MCPToolInvoked:
		return true
	default:
		return false
	}
}

// Severity says how much attention an event deserves. Absent means info.
type Severity string

// The severities.
const (
	SeverityInfo     Severity = "info"
	SeverityLow      Severity = "low"
	SeverityMedium   Severity = "medium"
	SeverityHigh     Severity = "high"
	SeverityCritical Severity = "critical"
)

// Severities lists the severities, lowest first.
var Severities = []Severity{SeverityInfo, SeverityLow, SeverityMedium, SeverityHigh, SeverityCritical}

// Rank orders severities, from 0 for info.
func (s Severity) Rank() int { return max(0, slices.Index(Severities, s)) }

// Outcome says how a call, a turn or a subagent ended.
type Outcome string

// The outcomes.
const (
	Succeeded      Outcome = "succeeded"
	Failed         Outcome = "failed"
	Cancelled      Outcome = "cancelled"
	TimedOut       Outcome = "timed_out"
	Denied         Outcome = "denied"
	OutcomeUnknown Outcome = "unknown"
)

// Basis says how a sender is known.
type Basis string

// The bases.
const (
	BasisNative    Basis = "native"     // OpenClaw names the person on this very message
	BasisRun       Basis = "run"        // the person whose message started the run
	BasisParentRun Basis = "parent_run" // the person behind the run that spawned this one
	BasisMessage   Basis = "message"    // derived from the one inbound message that fits
	BasisAmbiguous Basis = "ambiguous"  // more than one person, or an unknown one, took part
)

// Trigger says what started a turn.
type Trigger string

// The triggers.
const (
	TriggerUser      Trigger = "user"
	TriggerCron      Trigger = "cron"
	TriggerHeartbeat Trigger = "heartbeat"
	TriggerSubagent  Trigger = "subagent"
)

// Unattended reports whether no person starts such a turn.
func (t Trigger) Unattended() bool { return t == TriggerCron || t == TriggerHeartbeat }

// Attestation says whether an event was observed or supplied by clawtrail.
type Attestation string

// The attestations.
const (
	Native  Attestation = "native"
	Derived Attestation = "derived"
	Claimed Attestation = "claimed" // by a sandbox or another plugin
)

// The reasons for which an event is derived, as given in Evidence.Recovery.
const (
	RecoveryMidFlight      = "mid_flight_onboarding"
	RecoveryRequest        = "request_not_observed"
	RecoveryBeforeTurnEnd  = "completion_not_observed_before_turn_end"
	RecoveryBeforeNextTurn = "completion_not_observed_before_next_turn"
	RecoverySpanCap        = "span_cap_pressure"
	RecoveryRemainder      = "usage_remainder"
	RecoveryForkCopy       = "copied_by_fork"
	RecoveryArchiveName    = "archive_name"
	RecoveryAudit          = "audit_row_only"
	RecoverySpan           = "span_only"
)

// Confidence says how sure an event is.
type Confidence string

// The confidences.
const (
	ConfidenceExact  Confidence = "exact"
	ConfidenceHigh   Confidence = "high"
	ConfidenceMedium Confidence = "medium"
	ConfidenceLow    Confidence = "low"
)

// Absence says why a field has no value.
type Absence string

// The absences.
const (
	NotApplicable      Absence = "not_applicable"
	Unsupported        Absence = "unsupported"
	ExpectedButMissing Absence = "expected_but_missing"
	Unknown            Absence = "unknown"
	StillRunning       Absence = "still_running"
)

// Retention is a content mode.
type Retention string

// The content modes.
const (
	Redacted Retention = "redacted"
	Metadata Retention = "metadata"
)

// Erased marks what is left of an erased event: its share of the totals.
const Erased Retention = "erased"
