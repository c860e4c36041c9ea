// Package event defines the one typed event that every source produces and
// every reader consumes, with its identity and the rules by which two
// sightings of one action merge.
//
// The comments on the fields are those of docs/schema.md.
// A zero field is absent. Numbers for which zero is a real value are pointers.
package event

import (
	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
)

// Lenient holds the JSON options for recorded text, which may carry broken
// UTF-8 or repeated keys and must be kept all the same.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Event is one thing that happened. An Event without an Action is a patch: it
// adds facts to the event with the same ID and is never recorded by itself.
type Event struct {
	Time          Time     `json:"timestamp,omitzero"`      // when it happened
	Sequence      int64    `json:"sequence,omitzero"`       // the record that holds this version, from 1
	Vendor        string   `json:"vendor,omitzero"`         // always clawtrail
	Product       string   `json:"product,omitzero"`        // always clawtrail
	SchemaVersion string   `json:"schema_version,omitzero"` // of this schema
	Info          Info     `json:"event,omitzero"`
	Severity      Severity `json:"severity,omitzero"` // how much attention it deserves
	Message       string   `json:"message,omitzero"`  // written by clawtrail, never recorded text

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
	Repository string   `json:"repository,omitzero"` // the run's one project, on the starts of sessions and turns and on file events
	Harness    Harness  `json:"harness,omitzero"`
	Endpoint   Endpoint `json:"endpoint,omitzero"`
	Gateway    Gateway  `json:"gateway,omitzero"` // only in a fleet

	Evidence  Evidence `json:"evidence,omitzero"`
	Content   Content  `json:"content,omitzero"`
	Truncated bool     `json:"field_truncated,omitzero"` // some text was cut or dropped for its size
	Raw       Raw      `json:"raw,omitzero"`
}

// Info says what kind of event this is and how it ended.
type Info struct {
	ID       ID      `json:"id,omitzero"`       // the same from every source and after any replay
	Replaces ID      `json:"replaces,omitzero"` // the provisional id under which it was first recorded
	Kind     string  `json:"kind,omitzero"`     // always agent_runtime
	Action   Action  `json:"action,omitzero"`   // what happened
	Category string  `json:"category,omitzero"` // the group of the action, mostly its first word
	Fidelity string  `json:"fidelity,omitzero"` // observed, or inferred if it is derived or claimed
	Outcome  Outcome `json:"outcome,omitzero"`  // how a call, a turn or a subagent ended
}

// Sender is the person behind an action.
type Sender struct {
	ID         string   `json:"id,omitzero"`         // unique only with the channel
	Name       string   `json:"name,omitzero"`       // the display name, which anybody can choose
	Channel    string   `json:"channel,omitzero"`    // the chat app
	Account    string   `json:"account,omitzero"`    // the bot's account that they wrote to
	Owner      *bool    `json:"is_owner,omitzero"`   // whether OpenClaw takes them for its owner
	Basis      Basis    `json:"basis,omitzero"`      // how they are known
	Candidates []string `json:"candidates,omitzero"` // each known person of an ambiguous turn, as in telegram:1001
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
	Channel   string `json:"channel,omitzero"`    // the chat app
	ID        string `json:"id,omitzero"`         // the chat's id in that app
	Type      string `json:"type,omitzero"`       // direct, group or channel
	Thread    string `json:"thread,omitzero"`     // the thread or topic
	MessageID string `json:"message_id,omitzero"` // the message that asked
}

// Session is one transcript of OpenClaw's.
type Session struct {
	ID         string `json:"id,omitzero"`                // OpenClaw's id, which a reset may keep
	Generation int    `json:"generation,omitzero"`        // from 1; each end of the session closes one
	ParentID   string `json:"parent_id,omitzero"`         // the session that spawned this subagent
	Directory  string `json:"working_directory,omitzero"` // on the starts of sessions and turns, and on file events
}

// Turn is one run of an agent.
type Turn struct {
	ID       string  `json:"id,omitzero"`        // OpenClaw's run id
	ParentID string  `json:"parent_id,omitzero"` // the run that spawned this subagent
	Trigger  Trigger `json:"trigger,omitzero"`   // what started it; a job's or a heartbeat's subagent keeps theirs
	Job      string  `json:"job,omitzero"`       // the cron job's id
	Backend  string  `json:"backend,omitzero"`   // the agent runtime
	Status   Outcome `json:"status,omitzero"`    // the outcome again, on turn.completed
}

// Prompt is what was asked.
type Prompt struct {
	Text    string `json:"text,omitzero"`       // the message
	Command bool   `json:"is_command,omitzero"` // it is a slash command
}

// Tool names the tool of a call.
type Tool struct {
	Name    string `json:"name,omitzero"`    // the real tool, also behind a dispatcher
	Command string `json:"command,omitzero"` // repeats command.command
	Path    string `json:"path,omitzero"`    // repeats file.path
}

// Command is a shell command.
type Command struct {
	Command    string `json:"command,omitzero"`     // the command line
	ExitCode   *int   `json:"exit_code,omitzero"`   // absent while it runs, or if nothing reports it
	DurationMS *int64 `json:"duration_ms,omitzero"` // how long it ran
	Output     string `json:"output,omitzero"`      // standard output and error together
	Host       string `json:"host,omitzero"`        // where it ran, such as gateway or sandbox
	Cwd        string `json:"cwd,omitzero"`         // its working directory
	Elevated   bool   `json:"elevated,omitzero"`    // it asked to run elevated
	Background bool   `json:"background,omitzero"`  // it went on after its call returned
}

// File is one path that a tool read or changed, spelled as the model wrote it.
type File struct {
	Path         string `json:"path,omitzero"`          // as the model wrote it
	PreviousPath string `json:"previous_path,omitzero"` // where a moved file was
	Operation    string `json:"operation,omitzero"`     // read, create, modify, delete, move, or write if it is not known whether the file existed
	Language     string `json:"language,omitzero"`      // the path's extension
	Diff         string `json:"diff,omitzero"`          // what changed
}

// MCP names the server and tool of an MCP call.
type MCP struct {
	Server string `json:"server,omitzero"` // the server's name
	Tool   string `json:"tool,omitzero"`   // the tool's name on that server
}

// Approval is a request for an operator's consent, or its answer.
type Approval struct {
	ID       string `json:"id,omitzero"`       // OpenClaw's id
	Required bool   `json:"required,omitzero"` // the call had to wait for it
	Decision string `json:"decision,omitzero"` // allow-once, allow-always or deny
	Reason   string `json:"reason,omitzero"`   // user, timeout or another of OpenClaw's reasons
	Via      string `json:"via,omitzero"`      // what carried the answer: channel, device, runtime or system
	By       Sender `json:"by,omitzero"`       // who answered, derived from their /approve message
}

// Subagent is a child run, seen from its parent.
type Subagent struct {
	Key   string `json:"key,omitzero"`   // the child's session key
	Run   string `json:"run,omitzero"`   // the child's run id
	Label string `json:"label,omitzero"` // the name that the model gave it
	Model string `json:"model,omitzero"` // the model that it was given
}

// Health reports on the record itself: a gap, or a signal that stopped arriving.
type Health struct {
	Component string `json:"component,omitzero"` // the part that reports, such as plugin, poll or ledger
	Reason    string `json:"reason,omitzero"`    // why, such as queue_full or no_goodbye
	Place     string `json:"place,omitzero"`     // the file, line or row concerned
	Count     *int64 `json:"count,omitzero"`     // what was lost, or seen; absent when unknown
	Expected  int64  `json:"expected,omitzero"`  // how many signals were due
	Since     Time   `json:"since,omitzero"`     // the start of the time concerned
	Until     Time   `json:"until,omitzero"`     // its end
}

// Policy names the rule behind a finding or a decision, in the words of the rule's author.
type Policy struct {
	ID          string `json:"id,omitzero"`          // the rule's id
	Name        string `json:"name,omitzero"`        // the rule's title
	Decision    string `json:"decision,omitzero"`    // deny, if the call was or would be blocked
	Enforcement string `json:"enforcement,omitzero"` // the rule's posture, or the policy's mode
	Reason      string `json:"reason,omitzero"`      // the rule's explanation
}

// Finding says what a rule matched.
type Finding struct {
	Events      []ID `json:"events,omitzero"`       // the event that matched, or one for each step of a correlation
	RuleVersion int  `json:"rule_version,omitzero"` // the version of the rule that matched
	Undecided   bool `json:"undecided,omitzero"`    // the input was too costly for the rule to read to its end
}

// Error is why a tool, a model call or a turn failed.
type Error struct {
	Type    string `json:"type,omitzero"`    // its kind
	Message string `json:"message,omitzero"` // its text
}

// Harness is the agent runtime that was recorded.
type Harness struct {
	Name    string `json:"name,omitzero"`              // always openclaw_gateway
	Version string `json:"version,omitzero"`           // OpenClaw's, where the plugin saw the event
	Profile string `json:"profile,omitzero"`           // on a session's start, the digest of its source's capability profile
	Method  string `json:"collection_method,omitzero"` // the strongest of evidence.sources
}

// Endpoint is the machine that recorded.
type Endpoint struct {
	Hostname string `json:"hostname,omitzero"` // the machine's name
	OS       string `json:"os,omitzero"`       // linux, darwin or windows
}

// Gateway is one member of a fleet.
type Gateway struct {
	ID   string `json:"id,omitzero"`   // its ledger's name
	Name string `json:"name,omitzero"` // the name that it gives itself
}

// Evidence says who saw an event and how sure it is.
type Evidence struct {
	Sources     Source      `json:"sources,omitzero"`     // who saw it, the strongest first
	Producer    string      `json:"producer,omitzero"`    // who made a claim
	Attestation Attestation `json:"attestation,omitzero"` // observed, supplied by clawtrail, or only the word of a sandbox or plugin
	Confidence  Confidence  `json:"confidence,omitzero"`  // how sure it is
	Recovery    string      `json:"recovery,omitzero"`    // why a derived event was supplied
	Missing     Missing     `json:"missing,omitzero"`
}

// Missing says why a field is absent.
type Missing struct {
	Sender  Absence `json:"sender,omitzero"`  // why there is no sender
	Outcome Absence `json:"outcome,omitzero"` // why there is no outcome
	Usage   Absence `json:"usage,omitzero"`   // why there are no tokens
}

// Content says what became of an event's text.
type Content struct {
	Retention Retention `json:"retention,omitzero"` // the content mode that applied, or erased
	Included  bool      `json:"included,omitzero"`  // its text is kept
	Redacted  bool      `json:"redacted,omitzero"`  // a secret was masked
	Truncated bool      `json:"truncated,omitzero"` // repeats field_truncated
	Hash      string    `json:"hash,omitzero"`      // keyed, of its main text before masking
	Bytes     int       `json:"bytes,omitzero"`     // the original size of all its text
}

// Raw holds what OpenClaw reported and no other field has a place for.
type Raw struct {
	OpenClaw jsontext.Value `json:"openclaw,omitzero"` // the rest of the payload, tool results included

	RunID           string `json:"openclaw_run_id,omitzero"`              // repeats turn.id
	SessionKey      string `json:"openclaw_session_key,omitzero"`         // repeats gen_ai.conversation.id
	AgentID         string `json:"openclaw_agent_id,omitzero"`            // repeats gen_ai.agent.id
	Channel         string `json:"openclaw_channel,omitzero"`             // repeats chat.channel
	Sender          string `json:"openclaw_sender,omitzero"`              // repeats sender.id, on a prompt
	DurationMS      *int64 `json:"openclaw_duration_ms,omitzero"`         // how long the call took
	ResumedFrom     string `json:"openclaw_resumed_from,omitzero"`        // the session that this one follows
	EndReason       string `json:"openclaw_session_end_reason,omitzero"`  // why the session ended
	NextSession     string `json:"openclaw_next_session_id,omitzero"`     // the session that follows this one
	PreviousSession string `json:"openclaw_previous_session_id,omitzero"` // the session's id before a compaction changed it
	MessageCount    int    `json:"openclaw_message_count,omitzero"`       // the messages in the session, at its end or a compaction
	CompactedCount  int    `json:"openclaw_compacted_count,omitzero"`     // the messages that a compaction replaced
	ChildSessionKey string `json:"openclaw_child_session_key,omitzero"`   // repeats subagent.key
	SubagentMode    string `json:"openclaw_subagent_mode,omitzero"`       // how the subagent was spawned
	SubagentOutcome string `json:"openclaw_subagent_outcome,omitzero"`    // the subagent's outcome, in OpenClaw's word
	SubagentReason  string `json:"openclaw_subagent_reason,omitzero"`     // why the subagent ended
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
