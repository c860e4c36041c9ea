package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawtrail/clawtrail/internal/service"
)

// repeatAs runs cmd again as the account with that name or id.
func repeatAs(cmd *cobra.Command, name string) error {
	account, err := user.Lookup(name)
	if byID, _ := user.LookupId(name); err != nil && byID != nil {
		account, err = byID, nil
	}
	if err != nil || name == "" {
		return usageErrorf("--account: there is no local account %q", name)
	}
	program, err := os.Executable()
	args := []string{cmd.Name()}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		value := flag.Value.String()
		// The account starts in another folder, and "~" is its own.
		if slices.Contains([]string{"home", "state-dir", "socket"}, flag.Name) && value != "" && value[0] != '~' {
			absolute, absErr := filepath.Abs(value)
			value, err = absolute, errors.Join(err, absErr)
		}
		if flag.Name != "account" {
			args = append(args, "--"+flag.Name, value)
		}
	})
	if err != nil {
		return err
	}
	return runAs(cmd.OutOrStdout(), account, program, args...)
}

// runAs runs a clawtrail command as account. Its error gives the command line.
func runAs(out io.Writer, account *user.User, program string, args ...string) error {
	line := "clawtrail"
	for _, arg := range args {
		line += " " + shellWord(arg)
	}
	cmd, err := service.AsAccount(account, program, args...)
	if err != nil {
		return fmt.Errorf("run this as %s: %s (%w)", account.Username, line, err)
	}
	// Through a pipe, since that account must not get hold of root's terminal.
	said, err := cmd.CombinedOutput()
	if cmd.ProcessState != nil {
		fmt.Fprintln(out, safeLines(strings.TrimSpace(string(said))))
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s cannot run %s: move it to where all can, such as /usr/local/bin", account.Username, program)
	case err != nil:
		return fmt.Errorf("this failed (%w), and is left to do as %s: %s", err, account.Username, line)
	}
	return nil
}
