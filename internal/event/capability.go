package event

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
)

// profileVersion goes up with every change to a rating.
const profileVersion = 1

// Signal is one kind of fact that a source may supply.
type Signal string

// The signals.
const (
	SignalSessionStart    Signal = "session_start"
	SignalRun             Signal = "run"
	SignalPrompt          Signal = "prompt"
	SignalSender          Signal = "sender"
	SignalReply           Signal = "reply" // a model call, or the last of a turn
	SignalUsage           Signal = "usage_of_each_call"
	SignalCompactionUsage Signal = "compaction_usage"
	SignalToolCall        Signal = "tool_call"
	SignalToolResult      Signal = "tool_result"
	SignalExitCode        Signal = "exit_code"
	SignalAllowed         Signal = "approval_allowed"
	SignalDenied          Signal = "approval_denied"
	SignalApprover        Signal = "approver"
	SignalFailover        Signal = "failover"
)

// Signals lists every signal.
var Signals = []Signal{
	SignalSessionStart, SignalRun, SignalPrompt, SignalSender, SignalReply, SignalUsage, SignalCompactionUsage,
	SignalToolCall, SignalToolResult, SignalExitCode, SignalAllowed, SignalDenied, SignalApprover, SignalFailover,
}

// Support says how well a source supplies a signal.
type Support string

// The ratings. A signal of an untried backend has none.
const (
	SupportNative      Support = "native"      // OpenClaw reports it each time
	SupportDerived     Support = "derived"     // clawtrail works it out each time
	SupportConditional Support = "conditional" // only in some cases, or with some settings
	SupportUnsupported Support = "unsupported"
)

// Promised reports whether a signal with this rating must arrive.
func (s Support) Promised() bool { return s == SupportNative || s == SupportDerived }

// The agent backends that clawtrail can tell apart, as in Turn.Backend.
const (
	BackendEmbedded  = "openclaw"
	BackendClaudeCLI = "claude-cli"
	BackendCodex     = "codex"
)

// The OpenClaw versions that have been tried on a real gateway.
const (
	OpenClawJuly      = "2026.7.1-2"
	OpenClawSeptember = "2026.9.6"
)

// Profile rates what one source supplies on one version of OpenClaw. It must not be changed.
type Profile struct {
	Version  int    `json:"version"`
	Source   string `json:"source"`
	OpenClaw string `json:"openclaw"` // the version that was rated
	// Tried is false when the profile only stands in for a version that nobody has rated.
	Tried    bool                          `json:"tried"`
	Backends map[string]map[Signal]Support `json:"backends"` // those that have been tried
}

// ratings holds a letter for each of: the plugin and the stores on 2026.7, then both on 2026.9.
var ratings = map[string]map[Signal]string{
	BackendEmbedded: {
		SignalSessionStart: "dn dn", SignalRun: "nc nc", SignalPrompt: "nn nn", SignalSender: "cc nn",
		SignalReply: "nn nn", SignalUsage: "cc cc", SignalCompactionUsage: "uu uu",
		SignalToolCall: "nn nn", SignalToolResult: "nn nn", SignalExitCode: "nn nn",
		SignalAllowed: "uu un", SignalDenied: "nn nn", SignalApprover: "cu cu", SignalFailover: "nu nu",
	},
	BackendClaudeCLI: {
		SignalSessionStart: "dn dn", SignalRun: "nc nc", SignalPrompt: "nn nn", SignalSender: "cc nn",
		SignalReply: "cc cc", SignalUsage: "uu uu", SignalCompactionUsage: "uu uu",
		SignalToolCall: "nc nc", SignalToolResult: "nc nc", SignalExitCode: "cu cu",
		SignalAllowed: "uu uc", SignalDenied: "uu uc", SignalApprover: "uu cu", SignalFailover: "cu cu",
	},
}

var supports = map[byte]Support{'n': SupportNative, 'd': SupportDerived, 'c': SupportConditional, 'u': SupportUnsupported}

// TriedVersion reports whether this version of OpenClaw has been tried.
func TriedVersion(openclaw string) bool {
	return openclaw == OpenClawJuly || openclaw == OpenClawSeptember
}

// TriedBackends lists the backends that have been tried.
func TriedBackends() []string { return slices.Sorted(maps.Keys(ratings)) }

// ProfileOf returns the profile of the stores for Poll, and otherwise of the plugin.
// An untried or unknown version gets that of the nearest tried one, marked as untried.
func ProfileOf(source Source, openclaw string) *Profile {
	p := &Profile{Version: profileVersion, Source: Plugin.String(), OpenClaw: OpenClawSeptember,
		Tried: TriedVersion(openclaw), Backends: map[string]map[Signal]Support{}}
	column := len("nn ")
	var year, month int
	if _, err := fmt.Sscanf(openclaw, "%d.%d", &year, &month); err == nil && year*100+month <= 202607 {
		p.OpenClaw, column = OpenClawJuly, 0
	}
	if source == Poll {
		p.Source, column = Poll.String(), column+1
	}
	for backend, signals := range ratings {
		p.Backends[backend] = map[Signal]Support{}
		for signal, letters := range signals {
			p.Backends[backend][signal] = supports[letters[column]]
		}
	}
	return p
}

// Digest names p: "cap_" and the SHA-256 of its canonical JSON.
func (p *Profile) Digest() string {
	text, _ := json.Marshal(p) // plain data
	canonical := jsontext.Value(text)
	_ = canonical.Canonicalize() // it is valid
	sum := sha256.Sum256(canonical)
	return "cap_" + hex.EncodeToString(sum[:])
}

// digests holds those that have been asked for, by source and version.
var digests sync.Map

// ProfileDigest returns the digest of ProfileOf, at little cost.
func ProfileDigest(source Source, openclaw string) string {
	key := [2]string{source.String(), openclaw}
	digest, known := digests.Load(key)
	if !known {
		digest = ProfileOf(source, openclaw).Digest()
		digests.Store(key, digest)
	}
	return digest.(string)
}

// Unsupplied lists the signals that no source supplies for a backend on a version of OpenClaw.
func Unsupplied(backend, openclaw string) []Signal {
	live, stored := ProfileOf(Plugin, openclaw).Backends[backend], ProfileOf(Poll, openclaw).Backends[backend]
	return slices.DeleteFunc(slices.Clone(Signals), func(s Signal) bool {
		return live[s] != SupportUnsupported || stored[s] != SupportUnsupported
	})
}
