package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/weir/weir/internal/kafka"
)

const defaultBroker = "127.0.0.1:9092"

// environmentFlags can also be given as WEIR_NAME. Flags that destroy or accept something cannot.
var environmentFlags = []string{"brokers", "cluster", "state-dir", "output"}

func flagsFromEnvironment(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		name := "WEIR_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if text := os.Getenv(name); text != "" && !f.Changed && slices.Contains(environmentFlags, f.Name) {
			if failed := f.Value.Set(text); failed != nil {
				err = fmt.Errorf("%s: %w", name, failed)
			}
		}
	})
	return err
}

func kafkaSpellings(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if name == "bootstrap-server" || name == "bootstrap-servers" {
		return "brokers"
	}
	return pflag.NormalizedName(name)
}

func addBrokers(cmd *cobra.Command, into *[]string, defaults ...string) {
	cmd.Flags().StringSliceVarP(into, "brokers", "b", defaults, "Kafka brokers, as `HOST:PORT` with commas between (also --bootstrap-server)")
}

func connect(cmd *cobra.Command, brokers []string) (*kafka.Client, error) {
	if err := kafka.CheckBrokers(brokers); err != nil {
		return nil, mistakef("--brokers: %w", err)
	}
	return kafka.Connect(cmd.Context(), kafka.Options{Brokers: brokers, Notice: newConsole(cmd.ErrOrStderr()).notice})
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

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
