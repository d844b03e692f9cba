package main

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/present"
	"github.com/weir/weir/internal/render"
)

// defaultServer is a variable so that tests can keep to a server of their own.
var defaultServer = "http://" + api.DefaultAddress

// addRemote adds the flags of a command that talks to a server.
func addRemote(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.String("server", defaultServer, "the `URL` of weir serve")
	flags.String("token-file", "", "a `FILE` that holds the server's token (or set WEIR_TOKEN)")
	flags.String("tls-ca", "", "a PEM `FILE` of the certificates to trust, for an https server")
	addOutput(cmd)
	return cmd
}

// addOutput adds the flag that newOutput reads.
func addOutput(cmd *cobra.Command) {
	cmd.Flags().StringP("output", "o", "", "the `FORMAT`: json, csv or table (default: table on a terminal, else json)")
}

// remoteAction is an action with a client of the server.
func remoteAction(run func(cmd *cobra.Command, args []string, client *api.Client) error) func(*cobra.Command, []string) error {
	return action(func(cmd *cobra.Command, args []string) error {
		client, err := newClient(cmd)
		if err != nil {
			return err
		}
		defer client.Close()
		return run(cmd, args, client)
	})
}

func newClient(cmd *cobra.Command) (*api.Client, error) {
	token, err := readToken(cmd)
	if err != nil {
		return nil, err
	}
	client, err := api.NewClient(api.ClientOptions{Server: flagText(cmd, "server"), Token: token, CAFile: flagText(cmd, "tls-ca")})
	if err != nil {
		return nil, mistake{err}
	}
	return client, nil
}

func flagText(cmd *cobra.Command, name string) string { return cmd.Flags().Lookup(name).Value.String() }

// readToken gives "" if there is none. WEIR_TOKEN yields only to --token-file on the command line.
func readToken(cmd *cobra.Command) (token string, err error) {
	if text := os.Getenv("WEIR_TOKEN"); text != "" && !cmd.Flags().Changed("token-file") {
		if token, err = config.ParseToken(text); err != nil {
			return "", mistakef("WEIR_TOKEN: %w", err)
		}
	} else if path := flagText(cmd, "token-file"); path != "" {
		if token, err = config.ReadToken(path); err != nil {
			return "", mistakef("--token-file: %w", err)
		}
	}
	return token, nil
}

func newOutput(cmd *cobra.Command) present.Output {
	out := present.Output{To: cmd.OutOrStdout(), Notes: cmd.ErrOrStderr(), Format: render.Format(flagText(cmd, "output")), Now: time.Now}
	out.Width, _ = screenSize(out.To)
	if out.Chosen = out.Format != ""; !out.Chosen {
		if out.Format = render.JSON; isTerminal(out.To) {
			out.Format = render.Table
		}
	}
	return out
}

// refused reports whether the server would not do what was asked, as opposed to failing at it.
func refused(err error) bool {
	var refusal *api.Error
	return errors.As(err, &refusal) &&
		slices.Contains([]api.Code{api.Invalid, api.NotFound, api.Conflict, api.TooLarge, api.Unauthorized, api.Forbidden}, refusal.Code)
}
