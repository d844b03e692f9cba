package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/weir/weir/internal/kafka"
)

// defaultBroker is a variable so that tests can keep to a port of their own.
var defaultBroker = "127.0.0.1:9092"

func kafkaSpellings(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if name == "bootstrap-server" || name == "bootstrap-servers" {
		return "brokers"
	}
	return pflag.NormalizedName(name)
}

// explainFlagError says why a flag that users may look for is not there.
func explainFlagError(cmd *cobra.Command, err error) error {
	switch text := err.Error(); {
	case text == "unknown flag: --token":
		return fmt.Errorf("%w; other users could see it there, so give --token-file FILE or set WEIR_TOKEN", err)
	case text == "unknown flag: --command-config", strings.HasPrefix(text, "unknown shorthand flag: 'X'"): // which would quote the value
		return fmt.Errorf("%s does not connect to Kafka, so it takes no -X or --command-config", cmd.CommandPath())
	}
	return err
}

func addBrokers(cmd *cobra.Command, into *[]string, defaults ...string) {
	cmd.Flags().StringSliceVarP(into, "brokers", "b", defaults, "Kafka brokers, as `HOST:PORT` with commas between (also --bootstrap-server)")
	addProperties(cmd)
	addRegistry(cmd)
}

func connect(cmd *cobra.Command, brokers []string) (*kafka.Client, error) {
	if err := kafka.CheckBrokers(brokers); err != nil {
		return nil, mistakef("--brokers: %w", err)
	}
	return kafka.Connect(cmd.Context(), kafka.Options{Brokers: brokers, Security: propertiesOf(cmd).security, Notice: newConsole(cmd.ErrOrStderr()).notice})
}

// pairs reads repeated NAME=VALUE flags.
func pairs(flag, form string, given []string) (map[string]string, error) {
	all := map[string]string{}
	for _, pair := range given {
		name, text, found := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !found || name == "" {
			return nil, mistakef("--%s: expected %s, found %q", flag, form, pair)
		}
		if _, twice := all[name]; twice {
			return nil, mistakef("--%s: %s is given twice", flag, name)
		}
		all[name] = text
	}
	return all, nil
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// screenSize is that of a terminal, or else one that suits a file.
func screenSize(w io.Writer) (width, height int) {
	if f, ok := w.(*os.File); ok {
		if width, height, err := term.GetSize(int(f.Fd())); err == nil && width > 1 && height > 1 {
			return width, height
		}
	}
	return 100, 40
}
