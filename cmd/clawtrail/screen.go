package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// A style is the parameter of a terminal's graphic rendition.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// A screen is a command's buffered standard output. Its first error lasts, and comes back from Flush.
type screen struct {
	*bufio.Writer
	cmd           *cobra.Command
	width, height int // zero when there is no bound
	colour        bool
}

func newScreen(cmd *cobra.Command) *screen {
	signal.Ignore(syscall.SIGPIPE) // a write then fails, which ends the command quietly
	s := &screen{Writer: bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), cmd: cmd}
	if fd := int(os.Stdout.Fd()); term.IsTerminal(fd) {
		s.width, s.height, _ = term.GetSize(fd) // a terminal without a size has no bound
		// Of Windows consoles, only Windows Terminal is sure to understand colour.
		s.colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	}
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 {
		s.width = columns
	}
	return s
}

// screenful returns how many rows fit with a heading, a note and a prompt.
func (s *screen) screenful() int {
	if s.height == 0 {
		return 50
	}
	return max(s.height-4, 10)
}

func (s *screen) paint(text string, look style) string {
	if !s.colour || look == plain || text == "" {
		return text
	}
	return "\x1b[" + string(look) + "m" + text + "\x1b[0m"
}

// note tells the person something that is not part of the answer.
func (s *screen) note(format string, args ...any) {
	if s.Flush() == nil {
		fmt.Fprintln(s.cmd.ErrOrStderr(), safe(fmt.Sprintf(format, args...)))
	}
}

// closedPipe reports whether err says that the reader has gone, as head does.
func closedPipe(err error) bool {
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) || runtime.GOOS == "windows" && (errors.Is(err, brokenPipe) || errors.Is(err, noData))
}

func onTerminal() bool { return term.IsTerminal(int(os.Stdout.Fd())) }
