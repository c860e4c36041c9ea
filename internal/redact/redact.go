// Package redact masks secrets and applies the content modes.
package redact

import (
	"regexp"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Redactor applies one set of settings.
type Redactor struct{ settings Settings }

// New returns a Redactor.
func New(s Settings, _ []byte) *Redactor { return &Redactor{s} }

// Apply leaves in e only what its content mode allows.
func (r *Redactor) Apply(e *event.Event) {
	text := e.Text()
	if text.Len() > 0 {
		e.Content.Retention, e.Content.Bytes = event.Redacted, text.Len()
	}
	if !r.settings.keepsText(e) {
		e.DropContent()
		e.Content.Retention = event.Metadata
	}
	for _, s := range []*string{&e.Prompt.Text, &e.Command.Command, &e.Command.Output, &e.File.Diff, &e.Error.Message} {
		*s = String(*s)
	}
}

var assigned = regexp.MustCompile(`(?i)((?:password|token|secret|api_key)=)[\w-]+`)

// String masks the secrets in s.
func String(s string) string { return assigned.ReplaceAllString(s, "${1}[REDACTED]") }
