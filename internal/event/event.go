// Package event defines the one typed event that every source produces and
// every reader consumes, with its identity and the rules by which two
// sightings of one action merge.
//
// A zero field is absent. Numbers for which zero is a real value are pointers.
package event

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient holds the JSON options for recorded text, which may carry broken
// UTF-8 or repeated keys and must be kept all the same.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Event is one thing that happened. An Event without an Action is a patch: it
// adds facts to the event with the same ID and is never recorded by itself.
type Event struct {
	Time          Time     `json:"timestamp,omitzero"`
	Sequence      int64    `json:"sequence,omitzero"` // of the record that holds this version, from 1
	Vendor        string   `json:"vendor,omitzero"`
	Product       string   `json:"product,omitzero"`
	SchemaVersion string   `json:"schema_version,omitzero"`
	Info          Info     `json:"event,omitzero"`
	Severity      Severity `json:"severity,omitzero"`
	Message       string   `json:"message,omitzero"` // written by clawtrail, never recorded text

	Sender  Sender  `json:"sender,omitzero"`
	Chat    Chat    `json:"chat,omitzero"`
	Session Session `json:"session,omitzero"`
	Turn    Turn    `json:"turn,omitzero"`

	Prompt   Prompt    `json:"prompt,omitzero"`
	Tool     Tool      `json:"tool,omitzero"`
	Command  Command   `json:"command,omitzero"`
	File     File      `json:"file,omitzero"`
	MCP      MCP       `json:"mcp,omitzero"`
	Approval *Approval `json:"approval,omitzero"`
	Subagent *Subagent `json:"subagent,omitzero"`
	Health   *Health   `json:"health,omitzero"`
	Policy   *Policy   `json:"policy,omitzero"`
	Finding  *Finding  `json:"finding,omitzero"`
	Error    Error     `json:"error,omitzero"`

	Model      string   `json:"model,omitzero"` // the model called, without its provider
	GenAI      GenAI    `json:"gen_ai,omitzero"`
	Repository string   `json:"repository,omitzero"`
	Harness    Harness  `json:"harness,omitzero"`
	Endpoint   Endpoint `json:"endpoint,omitzero"`
	Gateway    Gateway  `json:"gateway,omitzero"` // only in a fleet

	Evidence  Evidence `json:"evidence,omitzero"`
	Content   Content  `json:"content,omitzero"`
	Truncated bool     `json:"field_truncated,omitzero"`
	Raw       Raw      `json:"raw,omitzero"`
}

// Info says what kind of event this is and how it ended.
type Info struct {
	ID ID `json:"id,omitzero"`
	// Replaces is the provisional id under which this action was first recorded.
	Replaces ID      `json:"replaces,omitzero"`
	Kind     string  `json:"kind,omitzero"`
	Action   Action  `json:"action,omitzero"`
	Category string  `json:"category,omitzero"`
	Fidelity string  `json:"fidelity,omitzero"`
	Outcome  Outcome `json:"outcome,omitzero"`
}

// Sender is the person behind an action.
type Sender struct {
	ID      string `json:"id,omitzero"`
	Name    string `json:"name,omitzero"`
	Channel string `json:"channel,omitzero"`
	Account string `json:"account,omitzero"`
	Owner   *bool  `json:"is_owner,omitzero"`
	Basis   Basis  `json:"basis,omitzero"`
	// Candidates holds the Key of each known person in an ambiguous turn.
	Candidates []string `json:"candidates,omitzero"`
}

// Key names a person on one channel, as in "telegram:1001". It is empty when
// there is no one person.
func (s *Sender) Key() string {
	if s.ID == "" || s.Channel == "" {
		return s.ID
	}
	return s.Channel + ":" + s.ID
}

// Is reports whether s and other are known to be one person.
func (s *Sender) Is(other *Sender) bool {
	return s.ID != "" && s.ID == other.ID && (s.Channel == other.Channel || s.Channel == "" || other.Channel == "")
}

// Chat is where a person asked.
type Chat struct {
	Channel   string `json:"channel,omitzero"`
	ID        string `json:"id,omitzero"`
	Type      string `json:"type,omitzero"` // direct, group or channel
	Thread    string `json:"thread,omitzero"`
	MessageID string `json:"message_id,omitzero"`
}

// Session is one transcript of OpenClaw's.
type Session struct {
	ID         string `json:"id,omitzero"`
	Generation int    `json:"generation,omitzero"` // from 1; each end of the session closes one
	ParentID   string `json:"parent_id,omitzero"`
	Directory  string `json:"working_directory,omitzero"`
}

// Turn is one run of an agent.
type Turn struct {
	ID       string  `json:"id,omitzero"`
	ParentID string  `json:"parent_id,omitzero"` // the run that spawned this subagent
	Trigger  Trigger `json:"trigger,omitzero"`
	Job      string  `json:"job,omitzero"`
	Backend  string  `json:"backend,omitzero"`
	Status   Outcome `json:"status,omitzero"`
}

// Prompt is what was asked.
type Prompt struct {
	Text    string `json:"text,omitzero"`
	Command bool   `json:"is_command,omitzero"` // a slash command
}

// Tool names the tool of a call.
type Tool struct {
	Name    string `json:"name,omitzero"`
	Command string `json:"command,omitzero"`
	Path    string `json:"path,omitzero"`
}

// Command is a shell command.
type Command struct {
	Command    string `json:"command,omitzero"`
	ExitCode   *int   `json:"exit_code,omitzero"`
	DurationMS *int64 `json:"duration_ms,omitzero"`
	Output     string `json:"output,omitzero"`
	Host       string `json:"host,omitzero"`
	Cwd        string `json:"cwd,omitzero"`
	Elevated   bool   `json:"elevated,omitzero"`
	Background bool   `json:"background,omitzero"`
}

// File is one path that a tool read or changed, spelled as the model wrote it.
type File struct {
	Path         string `json:"path,omitzero"`
	PreviousPath string `json:"previous_path,omitzero"`
	Operation    string `json:"operation,omitzero"` // read, create, modify, delete, move or write
	Language     string `json:"language,omitzero"`
	Diff         string `json:"diff,omitzero"`
}

// MCP names the server and tool of an MCP call.
type MCP struct {
	Server string `json:"server,omitzero"`
	Tool   string `json:"tool,omitzero"`
}

// Approval is a request for an operator's consent, or its answer.
type Approval struct {
	ID       string `json:"id,omitzero"`
	Required bool   `json:"required,omitzero"`
	Decision string `json:"decision,omitzero"` // allow-once, allow-always or deny
	Reason   string `json:"reason,omitzero"`   // user, timeout or another of OpenClaw's reasons
	Via      string `json:"via,omitzero"`      // what carried the answer: channel, device, runtime or system
	By       Sender `json:"by,omitzero"`
}

// Subagent is a child run, seen from its parent.
type Subagent struct {
	Key   string `json:"key,omitzero"`
	Run   string `json:"run,omitzero"`
	Label string `json:"label,omitzero"`
	Model string `json:"model,omitzero"`
}

// Health reports on the record itself: a gap, or a signal that stopped arriving.
type Health struct {
	Component string `json:"component,omitzero"`
	Status    string `json:"status,omitzero"`
	Reason    string `json:"reason,omitzero"`
	Place     string `json:"place,omitzero"` // the file, line or row concerned
	Count     *int64 `json:"count,omitzero"` // what was lost, or seen; absent when unknown
	Expected  int64  `json:"expected,omitzero"`
	Since     Time   `json:"since,omitzero"`
	Until     Time   `json:"until,omitzero"`
}

// Policy names the rule behind a finding or a decision, in the words of the rule's author.
type Policy struct {
	ID          string `json:"id,omitzero"`
	Name        string `json:"name,omitzero"`
	Decision    string `json:"decision,omitzero"`
	Enforcement string `json:"enforcement,omitzero"` // the rule's posture
	Reason      string `json:"reason,omitzero"`
}

// Finding says what a rule matched.
type Finding struct {
	Events      []ID `json:"events,omitzero"` // one, or one for each step of a correlation
	RuleVersion int  `json:"rule_version,omitzero"`
	// Undecided marks input that was too costly for the rule to read to its end.
	Undecided bool `json:"undecided,omitzero"`
}

// Error is why a tool, a model call or a turn failed.
type Error struct {
	Type    string `json:"type,omitzero"`
	Message string `json:"message,omitzero"`
}

// Harness is the agent runtime that was recorded.
type Harness struct {
	Name    string `json:"name,omitzero"`
	Version string `json:"version,omitzero"`
	Profile string `json:"profile,omitzero"` // on a session's start, the digest of its source's Profile
	Method  string `json:"collection_method,omitzero"`
}

// Endpoint is the machine that recorded.
type Endpoint struct {
	Hostname string `json:"hostname,omitzero"`
	OS       string `json:"os,omitzero"`
}

// Gateway is one member of a fleet.
type Gateway struct {
	ID   string `json:"id,omitzero"` // its ledger's name
	Name string `json:"name,omitzero"`
}

// Evidence says who saw an event and how sure it is.
type Evidence struct {
	Sources     Source      `json:"sources,omitzero"`
	Producer    string      `json:"producer,omitzero"` // who made a claim
	Attestation Attestation `json:"attestation,omitzero"`
	Confidence  Confidence  `json:"confidence,omitzero"`
	Recovery    string      `json:"recovery,omitzero"` // why a derived event was supplied
	Missing     Missing     `json:"missing,omitzero"`
}

// Missing says why a field is absent.
type Missing struct {
	Sender  Absence `json:"sender,omitzero"`
	Outcome Absence `json:"outcome,omitzero"`
	Usage   Absence `json:"usage,omitzero"`
}

// Content says what became of an event's text.
type Content struct {
	Retention Retention `json:"retention,omitzero"`
	Included  bool      `json:"included,omitzero"`
	Redacted  bool      `json:"redacted,omitzero"`
	Truncated bool      `json:"truncated,omitzero"`
	Hash      string    `json:"hash,omitzero"`
	Bytes     int       `json:"bytes,omitzero"`
}

// Raw holds what OpenClaw reported and no other field has a place for.
type Raw struct {
	OpenClaw jsontext.Value `json:"openclaw,omitzero"`

	RunID           string `json:"openclaw_run_id,omitzero"`
	SessionKey      string `json:"openclaw_session_key,omitzero"`
	AgentID         string `json:"openclaw_agent_id,omitzero"`
	Channel         string `json:"openclaw_channel,omitzero"`
	Sender          string `json:"openclaw_sender,omitzero"`
	DurationMS      *int64 `json:"openclaw_duration_ms,omitzero"`
	ResumedFrom     string `json:"openclaw_resumed_from,omitzero"`
	EndReason       string `json:"openclaw_session_end_reason,omitzero"`
	NextSession     string `json:"openclaw_next_session_id,omitzero"`
	PreviousSession string `json:"openclaw_previous_session_id,omitzero"`
	MessageCount    int    `json:"openclaw_message_count,omitzero"`
	CompactedCount  int    `json:"openclaw_compacted_count,omitzero"`
	ChildSessionKey string `json:"openclaw_child_session_key,omitzero"`
	SubagentMode    string `json:"openclaw_subagent_mode,omitzero"`
	SubagentOutcome string `json:"openclaw_subagent_outcome,omitzero"`
	SubagentReason  string `json:"openclaw_subagent_reason,omitzero"`
}

// IsPatch reports whether e only adds facts to another event.
func (e *Event) IsPatch() bool { return e.Info.Action == "" }

// Claim marks e as no more than the word of producer, which reached us by source.
func (e *Event) Claim(source Source, producer string) {
	e.Evidence = Evidence{Sources: source, Producer: producer, Attestation: Claimed, Confidence: ConfidenceLow}
}

// Derive marks e as supplied by clawtrail rather than observed.
func (e *Event) Derive(recovery string, confidence Confidence) {
	e.Evidence.Attestation, e.Evidence.Recovery, e.Evidence.Confidence = Derived, recovery, confidence
}
