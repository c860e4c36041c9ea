package main

import (
	"errors"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/web"
)

func (a *app) tokenCommand() *cobra.Command {
	inHome := func(run func(cmd *cobra.Command, dir home.Dir, args []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			dir, err := a.home()
			if err != nil {
				return err
			}
			return run(cmd, dir, args)
		}
	}
	var content, asJSON bool
	create := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a token, and print it once",
		Args:  cobra.ExactArgs(1),
		RunE: inHome(func(cmd *cobra.Command, dir home.Dir, args []string) error {
			access := web.Metadata
			if content {
				access = web.Content
			}
			secret, err := web.CreateToken(dir, args[0], access)
			if errors.Is(err, web.ErrTokenName) {
				return usageErrorf("%w", err)
			} else if err != nil {
				return err
			}
			say(cmd.OutOrStdout(), "%s", secret)
			say(cmd.ErrOrStderr(), "This token reads %s, and is not shown again. Paste it on the dashboard's sign-in page, or send it as a bearer token.", string(access))
			return nil
		}),
	}
	create.Flags().BoolVar(&content, "content", false, "let it also read and search prompts, commands, paths and output")
	list := &cobra.Command{
		Use:   "list",
		Short: "List the tokens",
		Args:  cobra.NoArgs,
		RunE: inHome(func(cmd *cobra.Command, dir home.Dir, _ []string) error {
			return listTokens(cmd, dir, asJSON)
		}),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each token")
	revoke := &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a token at once",
		Args:  cobra.ExactArgs(1),
		RunE:  inHome(func(_ *cobra.Command, dir home.Dir, args []string) error { return web.RevokeToken(dir, args[0]) }),
	}
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Give others access to the dashboard and its API",
		Long: "A token lasts until it is revoked. By default it reads metadata only: who, when, which tool and at\n" +
			"what cost, but no prompt, reply, command, path or output.",
		Example: "  clawtrail token create finance\n  clawtrail token list\n  clawtrail token revoke finance",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(create, list, revoke)
	return cmd
}

func listTokens(cmd *cobra.Command, dir home.Dir, asJSON bool) error {
	tokens, err := web.Tokens(dir)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	if len(tokens) == 0 {
		say(cmd.ErrOrStderr(), "There are no tokens: 'clawtrail token create NAME' makes one.")
	} else if !asJSON {
		say(table, "NAME\tREADS\tCREATED")
	}
	for _, token := range tokens {
		if token.Hash = ""; !asJSON {
			say(table, "%s\t%s\t%s", token.Name, string(token.Access), token.Created.String())
		} else if err := printJSON(table, token); err != nil {
			return err
		}
	}
	return table.Flush()
}
