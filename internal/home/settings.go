package home

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/clawtrail/clawtrail/internal/alert"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/intake"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/otlp"
	"github.com/clawtrail/clawtrail/internal/policy"
	"github.com/clawtrail/clawtrail/internal/redact"
	"github.com/clawtrail/clawtrail/internal/report"
	"github.com/clawtrail/clawtrail/internal/rules"
)

// SettingsName is the settings file in a home.
const SettingsName = "config.toml"

// Settings is the content of config.toml. Its zero value holds the defaults.
type Settings struct {
	redact.Settings
	report.Config
	forward.Destinations
	Prune      Prune               `toml:"prune"`
	Rules      rules.Settings      `toml:"rules"`
	Alerts     alert.Settings      `toml:"alerts"`
	Policy     policy.Settings     `toml:"policy"`
	Intake     intake.Producers    `toml:"intake"`
	OTLP       otlp.Settings       `toml:"otlp"`
	Enrichment openclaw.Publishers `toml:"enrichment"`
	Dashboard  Dashboard           `toml:"dashboard"`
	Capture    bool                `toml:"capture"`
}

// Settings reads d's settings. No file means the defaults.
func (d Dir) Settings() (*Settings, error) {
	path := d.Path(SettingsName)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var s Settings
	err = toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff")))).DisallowUnknownFields().Decode(&s)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return nil, fmt.Errorf("%s:%d: unknown setting %q", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	} else if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	} else if err == nil {
		err = s.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &s, nil
}

func (s *Settings) validate() error {
	return errors.Join(
		s.Validate(),
		s.Prune.validate(),
		s.Rules.Validate(),
		s.Alerts.Validate(),
		s.Policy.Validate(),
		s.Intake.Validate(),
		s.OTLP.Validate(),
		s.Enrichment.Validate(),
		s.Dashboard.validate(),
		s.Check(),
		s.Complete(),
	)
}
