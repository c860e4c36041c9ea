package redact

import "github.com/clawtrail/clawtrail/internal/event"

const withheld = "(withheld)"

// Name returns a name that a model or a user can choose, or a stand-in if it is free text.
func Name(s string) string {
	if !term.isPlain(s) {
		return withheld
	}
	return s
}

// WithholdNames hides the names and the call id of e that the metadata mode would have hashed.
// Like [Redactor.Apply], it writes through no slice or pointer.
func WithholdNames(e *event.Event) {
	unshare(e)
	eachString(e, func(r role, field *string) {
		if (r == term || field == &e.GenAI.Tool.Call.ID) && !r.isPlain(*field) {
			*field = withheld
		}
	})
}
