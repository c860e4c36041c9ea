package policy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	maxProviders = 8 // running at once
	maxOutput    = 64 << 10
	// pipeTime is how long the children of a provider that has ended may keep its output open.
	pipeTime = 250 * time.Millisecond
)

var (
	errTooMuch = errors.New("too much output")
	// A rule's id is kept in every content mode, so it cannot be free text.
	ruleID = regexp.MustCompile(`^[\w.:-]{1,64}$`)
)

// A provider is a program that is started for each call, with no arguments.
type provider struct {
	path, dir string
	slots     chan struct{}
}

// newProvider takes a bare name from $PATH, and any other relative one from the home.
func newProvider(name, home string) *provider {
	if !filepath.IsAbs(name) && filepath.Base(name) != name {
		name = filepath.Join(home, name)
	}
	return &provider{name, home, make(chan struct{}, maxProviders)}
}

func (p *provider) check() error {
	_, err := exec.LookPath(p.path)
	if failed, ok := errors.AsType[*exec.Error](err); ok {
		return fmt.Errorf("the provider %q cannot be run (%w): name one program, without arguments", p.path, failed.Err)
	}
	return err
}

func (p *provider) ask(ctx context.Context, call *event.Event) event.Verdict {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return event.Verdict{Failure: "provider_busy"}
	}
	whole := *call
	whole.Complete()
	question, err := json.Marshal(map[string]any{"version": "1", "phase": "pre-tool", "platform": "openclaw", "event": &whole}, event.Lenient)
	if err != nil {
		return event.Verdict{Failure: "unreadable"}
	}
	output, failure := p.run(ctx, append(question, '\n'))
	if failure != "" {
		return event.Verdict{Failure: failure}
	}
	return readAnswer(output)
}

// run drops the provider's standard error, which may quote the call.
func (p *provider) run(ctx context.Context, input []byte) (output []byte, failure string) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out := &boundedOutput{stop: stop}
	cmd := exec.CommandContext(ctx, p.path)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.WaitDelay = p.dir, bytes.NewReader(input), out, pipeTime
	killWithChildren(cmd)
	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		_, err = cmd.Cancel(), nil // it succeeded, and left children on its output
	}
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errTooMuch):
		return nil, "provider_bad_answer"
	case err == nil:
		return out.data, ""
	case errors.Is(cause, context.DeadlineExceeded):
		return nil, "provider_timeout"
	case cause != nil:
		return nil, "recorder_stopping"
	case cmd.Process == nil:
		return nil, "provider_not_started"
	}
	return nil, "provider_exit_status"
}

type boundedOutput struct {
	data []byte
	stop context.CancelCauseFunc
}

func (b *boundedOutput) Write(more []byte) (int, error) {
	if len(b.data)+len(more) > maxOutput {
		b.stop(errTooMuch)
		return 0, errTooMuch
	}
	b.data = append(b.data, more...)
	return len(more), nil
}

func readAnswer(output []byte) event.Verdict {
	var answer struct {
		Decision string `json:"decision"`
		Reason   string `json:"reason"`
		Rule     string `json:"rule_id"`
		Severity string `json:"severity"`
	}
	switch err := json.Unmarshal(bytes.TrimPrefix(output, []byte("\ufeff")), &answer, event.Lenient); {
	case err == nil && answer.Decision == "allow":
		return event.Verdict{}
	case err != nil || answer.Decision != "deny":
		return event.Verdict{Failure: "provider_bad_answer"}
	}
	if !ruleID.MatchString(answer.Rule) {
		answer.Rule = "provider"
	}
	// The reason is not cut here, where that could split a secret before it is masked.
	return event.Verdict{Deny: true, Rule: answer.Rule, Severity: event.Severity(strings.ToLower(answer.Severity)), Said: strings.TrimSpace(answer.Reason)}
}
