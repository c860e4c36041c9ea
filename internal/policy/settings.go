package policy

import (
	"errors"
	"fmt"
	"strings"
)

// The modes.
const (
	Off     = "off"
	DryRun  = "dry-run"
	Enforce = "enforce"
)

// ProviderVariable names the provider where the settings do not.
const ProviderVariable = "BEACON_POLICY_PROVIDER"

// Settings is the [policy] table of config.toml. Its zero value is off.
type Settings struct {
	Mode     string   `toml:"mode" setting:"plain"`
	Rules    []string `toml:"rules" setting:"plain"`
	Provider string   `toml:"provider"`
}

// On reports whether the plugin is to ask.
func (s *Settings) On() bool { return s.Mode == DryRun || s.Mode == Enforce }

// Validate checks s, and tidies it.
func (s *Settings) Validate() error {
	s.Mode, s.Provider = strings.ToLower(strings.TrimSpace(s.Mode)), strings.TrimSpace(s.Provider)
	for i, id := range s.Rules {
		s.Rules[i] = strings.ToLower(strings.TrimSpace(id))
	}
	switch {
	case s.Mode == "" && (len(s.Rules) > 0 || s.Provider != ""):
		return errors.New(`policy.mode is missing: give "enforce", "dry-run" or "off"`)
	case s.Mode != "" && s.Mode != Off && !s.On():
		return fmt.Errorf(`policy.mode must be "enforce", "dry-run" or "off", not %q`, s.Mode)
	}
	return nil
}
