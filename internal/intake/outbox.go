package intake

import (
	"cmp"
	"crypto/rand"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/redact"
)

// Outbox is the producer's side of a folder.
type Outbox struct{ folder folder }

// OpenOutbox opens the folder at path, which must exist.
func OpenOutbox(path string) (*Outbox, error) {
	f, err := openFolder(path)
	return &Outbox{f}, err
}

// Close releases the folder.
func (o *Outbox) Close() error { return o.folder.Close() }

// Mode returns the content mode that the recorder asks for. Until it has said, that is metadata.
func (o *Outbox) Mode() (mode event.Retention, told bool) {
	n, err := o.folder.readNotice()
	if err == nil && n.Content == event.Redacted {
		return event.Redacted, true
	}
	return event.Metadata, err == nil
}

// Complete gives env the version, an id and the time where it has none, and checks it.
func (env *Envelope) Complete() error {
	env.Version, env.ID, env.Time = cmp.Or(env.Version, FormatVersion), cmp.Or(env.ID, rand.Text()), cmp.Or(env.Time, event.Now())
	return env.check()
}

// Publish applies the content mode to a complete envelope, and returns once it is on disk.
func (o *Outbox) Publish(env Envelope) error {
	mode, _ := o.Mode()
	e := env.event(Producer{})
	redact.New(redact.Settings{Content: mode}, []byte(rand.Text())).Apply(e)
	env.keep(e)
	// What is left of an id that held a secret is no id.
	for _, id := range []*string{&env.Session, &env.Run, &env.Tool} {
		if !identifier.MatchString(*id) {
			*id = ""
		}
	}
	return o.folder.publish(uniqueName()+envelopeSuffix, &env)
}
