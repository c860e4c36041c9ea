package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Exit statuses.
const (
	exitFailed = 1
	exitUsage  = 2
	exitLocked = 3 // serve and sync --follow: a running recorder does that already
)

// An exitError ends the program with a status. Without a cause it prints nothing.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.cause) }

func (e *exitError) Unwrap() error { return e.cause }

// errCheckFailed is for a command that has already said what is wrong.
var errCheckFailed = &exitError{status: exitFailed}

func usageErrorf(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Errorf(format, args...)}
}

func newLog() *slog.Logger { return slog.New(slog.NewTextHandler(os.Stderr, nil)) }

var safe = event.SafeText

// safeLines is safe, but keeps the line breaks.
func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = safe(lines[i])
	}
	return strings.Join(lines, "\n")
}

// printJSON writes value as one line.
func printJSON(w io.Writer, value any) error {
	text, err := json.Marshal(value, event.Lenient)
	if err == nil {
		_, err = w.Write(append(event.SafeJSON(text), '\n'))
	}
	return err
}

// say prints a line, with values made safe for a terminal.
func say(out io.Writer, format string, values ...string) {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = safe(value)
	}
	fmt.Fprintf(out, format+"\n", args...)
}

func printEach[T any](out *screen, values []T) error {
	for _, value := range values {
		if err := printJSON(out, value); err != nil {
			return err
		}
	}
	return nil
}
