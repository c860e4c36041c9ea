package openclaw

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

// The contract in docs/enrichment.md.
const (
	enrichmentSuffix = ".clawtrail" // of the stream, after the publisher's id
	maxContextBytes  = 4 << 10
	maxContextFields = 32
)

// Publisher is one [[enrichment]] table of the settings: a plugin, and one version of one of its schemas.
type Publisher struct {
	Plugin  string `toml:"plugin"`
	Schema  string `toml:"schema"`
	Version int    `toml:"version"`
}

// Publishers lists all that may attach context.
type Publishers []Publisher

var publisherName = regexp.MustCompile(`^[\w@][\w@./-]{0,95}$`)

// Validate checks that each publisher is named in full.
func (all Publishers) Validate() error {
	for i, p := range all {
		if !publisherName.MatchString(p.Plugin) || !publisherName.MatchString(p.Schema) || p.Version < 1 {
			return fmt.Errorf("enrichment %d: give a plugin id and a schema name, without wildcards, and a version from 1", i+1)
		}
	}
	return nil
}

type enrichment struct {
	Plugin   text           `json:"pluginId"` // set by OpenClaw, over whatever the publisher put there
	Schema   text           `json:"schema"`
	Version  jsontext.Value `json:"version"`
	Context  jsontext.Value `json:"context"`
	TooLarge bool           `json:"tooLarge,omitzero"` // set by our plugin, in place of the context
}

// IsEnrichment reports whether env carries another plugin's context for a run.
func (env *Envelope) IsEnrichment() bool {
	return env.Hook == "@agent_event" && strings.HasSuffix(string(env.Event.Stream), enrichmentSuffix)
}

// Enrich records the context in such an envelope, or else that it was refused.
func (all Publishers) Enrich(c *correlate.Correlator, stream correlate.Stream, env *Envelope) {
	var in enrichment
	reason := "malformed"
	if env.Event.Data.decode(&in) == nil {
		reason = all.refusal(&in, env)
	}
	e := event.New(event.TurnEnriched, env.At())
	e.Info.ID, e.Turn.ID = event.NewID(e.Time, "enrichment", stream.Boot, strconv.FormatInt(env.Seq, 10)), string(env.Ctx.RunID)
	if reason != "" {
		e.Info.Action, e.Severity, e.Message = event.Gap, event.SeverityLow, "another plugin's context was refused"
		e.Health, e.Evidence.Sources = &event.Health{Component: "enrichment", Reason: reason, Count: new(int64(1))}, event.Recorder
		if e.Turn.ID = ""; publisherName.MatchString(string(in.Plugin)) {
			e.Health.Place = string(in.Plugin)
		}
		c.Emit(e)
		return
	}
	e.Claim(event.Plugin, string(in.Plugin))
	e.Raw.OpenClaw = rawOf(&in)
	if isIncognito(string(env.Ctx.SessionKey)) {
		e.Content.Retention = event.Metadata
	}
	c.Attach(stream, e)
}

// refusal returns why in is not accepted, or "".
func (all Publishers) refusal(in *enrichment, env *Envelope) string {
	plugin := string(in.Plugin)
	switch {
	case string(env.Event.Stream) != plugin+enrichmentSuffix:
		return "wrong_stream"
	case !slices.ContainsFunc(all, func(p Publisher) bool { return p.Plugin == plugin }):
		return "unconfigured_publisher"
	case in.TooLarge || len(in.Context) > maxContextBytes:
		return "too_large"
	case !slices.ContainsFunc(all, func(p Publisher) bool {
		return p.Plugin == plugin && p.Schema == string(in.Schema) && strconv.Itoa(p.Version) == string(in.Version)
	}):
		return "unconfigured_schema"
	}
	var fields map[string]jsontext.Value
	if env.Ctx.RunID == "" || json.Unmarshal(in.Context, &fields, event.Lenient) != nil || len(fields) == 0 {
		return "malformed"
	}
	if len(fields) > maxContextFields {
		return "too_large"
	}
	for _, value := range fields {
		if kind := value.Kind(); kind == '{' || kind == '[' {
			return "malformed"
		}
	}
	return ""
}
