//go:build !windows

package policy

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/rules"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// call returns a synthetic request. Its command is only ever read.
func call(command, sender string) *event.Event {
	return &event.Event{Info: event.Info{Action: event.ToolInvoked}, Tool: event.Tool{Name: "exec"},
		Command: event.Command{Command: command}, Sender: event.Sender{ID: sender, Channel: "telegram"}}
}

// withProvider returns a policy whose provider is that script, and its home.
func withProvider(t *testing.T, script string) (*Policy, string) {
	home := t.TempDir()
	must(t, os.WriteFile(filepath.Join(home, "a provider; x"), []byte("#!/bin/sh\n"+script), 0o700))
	p, err := New(&Settings{Mode: Enforce, Provider: "./a provider; x"}, new(rules.Settings), home)
	must(t, err)
	return p, home
}

func TestOnlyNamedRulesDeny(t *testing.T) {
	t.Setenv(ProviderVariable, "")
	named := []string{"ssh-private-key-read", "no-such", "override-in-message", "reverse-shell"}
	mutes := []rules.Mute{{Rule: "ssh-private-key-read", Sender: "telegram:1"}, {Rule: "reverse-shell"}}
	for _, mode := range []string{Enforce, DryRun} {
		p, err := New(&Settings{Mode: mode, Rules: named}, &rules.Settings{Mutes: mutes}, t.TempDir())
		must(t, err)
		if want := []string{`rule "no-such" is not among the rules in force`, `rule "override-in-message" is not enforce-capable`,
			`rule "reverse-shell" is muted for everybody`}; !slices.Equal(p.Problems, want) {
			t.Errorf("problems: %q", p.Problems)
		}
		if v := p.Decide(t.Context(), call("cat ~/.ssh/id_rsa", "2")); !v.Deny || v.Rule != named[0] || v.Reason == "" || v.Blocks() != (mode == Enforce) {
			t.Errorf("%s: %+v", mode, v)
		}
		for _, allowed := range []*event.Event{call("cat ~/.ssh/id_rsa", "1"), call("cat ~/.aws/credentials", "2"), call("ls", "2")} {
			if v := p.Decide(t.Context(), allowed); v != (event.Verdict{}) {
				t.Errorf("%s: %s: %+v", mode, allowed.Command.Command, v)
			}
		}
	}
}

func TestAnUndecidedRuleAllows(t *testing.T) {
	home := t.TempDir()
	must(t, os.WriteFile(filepath.Join(home, "x.rule.yaml"), []byte(`{id: x, version: 1, title: x, severity: low, status: deprecated,
 posture: enforce-capable, match: e.tool.name.matches(e.command.command), emit: {reason: x}}`), 0o600))
	p, err := New(&Settings{Mode: Enforce, Rules: []string{"x"}}, &rules.Settings{Builtin: new(false), Folders: []string{"."}}, home)
	must(t, err)
	if v := p.Decide(t.Context(), call(strings.Repeat("a", 5000), "1")); v != (event.Verdict{Failure: "rule_undecided", Rule: "x"}) {
		t.Errorf("%+v", v)
	}
}

func TestProviderAnswers(t *testing.T) {
	bad, plain := event.Verdict{Failure: "provider_bad_answer"}, event.Verdict{Deny: true, Rule: "provider"}
	for script, want := range map[string]event.Verdict{
		`echo '{"decision":"allow"}'`:                                              {},
		`echo '{"decision":"deny","mode":"monitor"}'`:                              plain,
		`printf '\357\273\277{"decision":"deny"}\r\n\r\n'`:                         plain,
		`echo '{"decision":"deny","rule_id":"cat /etc/passwd"}'`:                   plain,
		`echo '{"decision":"deny"}'; sleep 30 &`:                                   plain,
		`echo '{"decision":"deny","reason":"no","rule_id":"r1","severity":"Low"}'`: {Deny: true, Rule: "r1", Said: "no", Severity: event.SeverityLow},

		`echo '{"decision":"deny"}'; exit 3`: {Failure: "provider_exit_status"},
		`echo '{"decision":"DENY"}'`:         bad,
		`echo '{"decision":"deny"} and'`:     bad,
		`echo deny`:                          bad,
		`true`:                               bad,
		`yes`:                                bad,
	} {
		p, _ := withProvider(t, script)
		if got := p.Decide(t.Context(), call(strings.Repeat("x", 200_000), "1")); got != want { // more than a pipe holds
			t.Errorf("%s: %+v", script, got)
		}
	}
}

func TestProviderFromTheEnvironmentGetsTheCall(t *testing.T) {
	p, home := withProvider(t, `cat > question; echo $# > count`)
	t.Setenv(ProviderVariable, p.Provider)
	p, err := New(&Settings{Mode: Enforce}, new(rules.Settings), home)
	must(t, err)
	p.Decide(t.Context(), call("ls", "7"))
	question, _ := os.ReadFile(filepath.Join(home, "question"))
	count, _ := os.ReadFile(filepath.Join(home, "count"))
	got := gjson.GetBytes(question, "[version,phase,platform,event.event.action,event.tool.command,event.sender.id]").Raw
	if got != `["1","pre-tool","openclaw","tool.invoked","ls","7"]` || string(count) != "0\n" {
		t.Errorf("%q arguments, and %s", count, question)
	}

	must(t, os.Remove(p.Provider))
	p, err = New(&Settings{Mode: Enforce}, new(rules.Settings), home)
	must(t, err)
	if v := p.Decide(t.Context(), call("ls", "7")); v.Failure != "provider_not_started" || len(p.Problems) != 1 {
		t.Errorf("%+v, %q", v, p.Problems)
	}
}

func TestHungProvidersAreBoundedAndKilledWithTheirChildren(t *testing.T) {
	p, home := withProvider(t, `(echo; exec sleep 60) > alive & wait`)
	must(t, syscall.Mkfifo(filepath.Join(home, "alive"), 0o600))
	ctx, stop := context.WithCancelCause(t.Context())
	verdicts := make(chan event.Verdict)
	for range maxProviders {
		go func() { verdicts <- p.Decide(ctx, call("ls", "1")) }()
	}
	alive, err := os.Open(filepath.Join(home, "alive"))
	must(t, err)
	_, err = io.ReadFull(alive, make([]byte, maxProviders))
	must(t, err)

	brief, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if v := p.provider.ask(brief, call("ls", "1")); v.Failure != "provider_busy" {
		t.Errorf("one too many: %+v", v)
	}
	stop(context.DeadlineExceeded)
	for range maxProviders {
		if v := <-verdicts; v != (event.Verdict{Failure: "provider_timeout"}) {
			t.Errorf("%+v", v)
		}
	}
	closed := make(chan struct{})
	go func() {
		_, _ = io.ReadAll(alive) // returns when the last child has gone
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(20 * time.Second):
		t.Error("a provider's child lives on")
	}
}

func TestSettings(t *testing.T) {
	for want, s := range map[string]Settings{
		"<nil> false": {}, "<nil> true": {Mode: " Dry-Run"},
		"mode is missing": {Rules: []string{"x"}}, `not "on"`: {Mode: "on"},
	} {
		if err := s.Validate(); !strings.Contains(fmt.Sprint(err, s.On()), want) {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

func FuzzReadAnswer(f *testing.F) {
	f.Add([]byte(`{"decision":"deny","reason":"r","rule_id":"x","severity":"high"}`))
	f.Fuzz(func(t *testing.T, output []byte) {
		if v := readAnswer(output); v.Deny && (v.Failure != "" || v.Reason != "" || strings.ContainsAny(v.Rule, " /\n")) {
			t.Errorf("%+v", v)
		}
	})
}
