package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/service"
)

// serviceFlags name a gateway's account and its service.
type serviceFlags struct {
	*app
	account, name string
}

func (a *app) serviceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Run the recorder under an account of its own",
		Long: "Run the recorder as a system service under an account of its own. The gateway's account can\n" +
			"then submit, and cannot read the ledger or its key, prune or erase.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	f, settings := serviceFlags{app: a}, ""
	cmd.PersistentFlags().StringVar(&f.account, "account", "", "the `user` that runs the gateway")
	cmd.PersistentFlags().StringVar(&f.name, "name", "", "the `name` of the service (default the account's, and the profile's if there is one)")
	setUp := &cobra.Command{
		Use:     "install",
		Short:   "Set up, repair or upgrade the service and the gateway's plugin, as root",
		Example: "  sudo clawtrail service install --account openclaw\n  sudo clawtrail service install --account openclaw --profile work",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.install(cmd.OutOrStdout(), settings) },
	}
	setUp.Flags().StringVar(&settings, "settings", "", "copy this `file` to be the service's config.toml")
	cmd.AddCommand(setUp, &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove the service and the gateway's plugin, and keep the ledger",
		Example: "  sudo clawtrail service uninstall --account openclaw",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.uninstall(cmd.OutOrStdout()) },
	})
	return cmd
}

func (f *serviceFlags) serviceName() string {
	account := f.account[strings.LastIndex(f.account, `\`)+1:] // without a Windows domain
	if f.profile != "" && !strings.EqualFold(f.profile, "default") {
		account += "-" + f.profile
	}
	return cmp.Or(f.name, strings.ToLower(account))
}

// locate finds the gateway as its account would, whatever root's variables say.
func locate(account *user.User, profile, stateDir string) (openclaw.Gateway, error) {
	return openclaw.Locate(profile, stateDir, func(name string) string { return map[string]string{"HOME": account.HomeDir}[name] })
}

func (f *serviceFlags) install(out io.Writer, settingsFile string) error {
	if f.account == "" || f.homeFlag != "" {
		return usageErrorf("name the gateway's user with --account, and no --home: the service has its own")
	}
	account, err := user.Lookup(f.account)
	if err != nil {
		return err
	}
	if account.Uid == "0" {
		return errors.New("nothing can be kept from a gateway that runs as root: give it an account of its own first")
	}
	gateway, err := locate(account, f.profile, f.stateDir)
	if err != nil {
		return err
	}
	if install.UserSite(gateway).Inspect().Package != nil {
		return fmt.Errorf("%w, which starts a recorder of its own: first run as %s: %s", install.ErrPackaged, account.Username, f.openclawLine("plugins uninstall "+install.PluginID))
	}
	s := service.Service{Name: f.serviceName(), Gateway: account.Username, StateDir: gateway.StateDir}
	if err := s.Check(); err != nil {
		return err
	}
	settings, err := firstSettings(s, settingsFile)
	if err != nil {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := s.Install(executable, settings)
	if err != nil {
		return err
	}
	inForce, err := s.Home().Settings()
	if err != nil {
		return fmt.Errorf("the service cannot start: %w", err)
	}
	say(out, "Started the service %s as %s. The ledger is in %s.", s.Unit(), s.Account(), string(s.Home()))
	say(out, "Run any command on it like this: %s", s.CommandLine(program, "status"))
	fmt.Fprintf(out, "\n%s\nRestart the service after a change.\n\n", contentNotice(s.Home(), inForce))
	args := []string{"install", "--socket", s.Socket()}
	if f.profile != "" {
		args = append(args, "--profile", f.profile)
	}
	if f.stateDir != "" {
		args = append(args, "--state-dir", gateway.StateDir)
	}
	return orTell(out, runAs(out, account, program, args...))
}

// firstSettings returns the content of file. Without one, it refuses to leave the gateway's present settings behind unasked.
func firstSettings(s service.Service, file string) ([]byte, error) {
	if file != "" {
		return os.ReadFile(file)
	}
	old := home.Default(s.StateDir).Path(home.SettingsName)
	_, oldErr := os.Lstat(old)
	if _, err := os.Stat(string(s.Home())); oldErr == nil && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the gateway has settings in %s, which may keep text out of the ledger, and which its account could have changed:\n"+
			"read them, and pass that file or another as --settings, or %s for the defaults", old, os.DevNull)
	}
	return nil, nil
}

func (f *serviceFlags) uninstall(out io.Writer) error {
	if f.serviceName() == "" {
		return usageErrorf("name the gateway's user with --account, or the service with --name")
	}
	s, err := service.Find(f.serviceName())
	if err != nil {
		return err
	}
	executable, err := os.Executable()
	if err = cmp.Or(s.Check(), err); err != nil {
		return err
	}
	// The plugin goes first, while there is a program that its account can run. A removed account has none.
	var pluginErr error
	if account, err := user.Lookup(s.Gateway); err == nil {
		if gateway, err := locate(account, "", s.StateDir); err == nil && install.UserSite(gateway).OutsideSocket() == s.Socket() {
			pluginErr = orTell(out, runAs(out, account, s.Program(executable), "uninstall", "--state-dir", s.StateDir))
		}
	}
	if err := s.Uninstall(); err != nil {
		return errors.Join(pluginErr, err)
	}
	say(out, "Removed the service %s. The ledger stays in %s, and so does its owner, the account %s.", s.Unit(), string(s.Home()), s.Account())
	return pluginErr
}

// orTell prints, and does not fail with, what is left to do on a system where runAs never works.
func orTell(out io.Writer, err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		say(out, "One step is left: %s", err.Error())
		return nil
	}
	return err
}
