package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/properties"
	"github.com/weir/weir/internal/security"
)

// clientProperties are what --command-config and -X give, once checked. Both fields are nil if there are none.
type clientProperties struct {
	values   map[string]string
	security *security.Config
}

type propertiesKey struct{}

func addProperties(cmd *cobra.Command) {
	cmd.Flags().String("command-config", "", "a `FILE` of Kafka client properties, for TLS and SASL, in Java's form or librdkafka's")
	cmd.Flags().StringArrayP("property", "X", nil, "one Kafka client property, as `KEY=VALUE`, which overrides the file's (repeatable)")
}

func propertiesOf(cmd *cobra.Command) clientProperties {
	p, _ := cmd.Context().Value(propertiesKey{}).(clientProperties)
	return p
}

func (p clientProperties) secured() bool {
	return p.security != nil && (p.security.UsesTLS() || p.security.SASL != nil)
}

// brokersNamed reports whether the command line itself says which brokers to use, or how.
func brokersNamed(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("brokers") || cmd.Flags().Changed("command-config") || cmd.Flags().Changed("property")
}

// readProperties checks them here, where each one's file and line are known, and keeps them for propertiesOf.
func readProperties(cmd *cobra.Command) error {
	if cmd.Flags().Lookup("command-config") == nil {
		return nil
	}
	all, err := gatherProperties(cmd)
	if err != nil || len(all) == 0 {
		return err
	}
	used, warnings, err := all.Resolve()
	if err != nil {
		return err
	}
	config, err := security.New(used)
	if key := "enable.ssl.certificate.verification"; strings.EqualFold(used.Get(key), "false") {
		warnings = append(warnings, used.Errorf(key, "the brokers' certificates are not checked, so anyone on the way can pose as one").Error())
	}
	for _, warning := range warnings { // before the error, which a misspelt key may be the cause of
		warn(cmd, warning)
	}
	if err != nil {
		return err
	}
	if brokers := used.Brokers(); len(brokers) > 0 && !given(cmd, "brokers") {
		if err := kafka.CheckBrokers(brokers); err != nil {
			return used.Errorf("bootstrap.servers", "%w", err)
		} else if err := setFlag(cmd.Flags().Lookup("brokers"), brokers); err != nil {
			return err
		}
		_ = cmd.Flags().SetAnnotation("brokers", origin, []string{"bootstrap.servers"}) // the flag exists
	}
	cmd.SetContext(context.WithValue(cmd.Context(), propertiesKey{}, clientProperties{used.Map(), &config}))
	return nil
}

func gatherProperties(cmd *cobra.Command) (all properties.Set, err error) {
	all = properties.Set{}
	if path := flagText(cmd, "command-config"); path != "" {
		if strings.HasPrefix(path, "~/") {
			path = pathFrom("", path)
		}
		if all, err = properties.Read(path); err != nil {
			return nil, fmt.Errorf("--command-config: %w", err)
		} else if len(all) == 0 {
			warn(cmd, path+" has no properties")
		}
	}
	flag := cmd.Flags().Lookup("property")
	for _, pair := range flagValues(flag) {
		place := "-X"
		if !flag.Changed {
			place = flag.Annotations[origin][0]
		}
		if err := all.Add(pair, place); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// warn uses the log of a command that has one, so that all its lines have one format.
func warn(cmd *cobra.Command, message string) {
	if cmd.Flags().Lookup("log-format") != nil {
		newLog(cmd.ErrOrStderr(), flagText(cmd, "log-format"), flagText(cmd, "log-level")).Warn(message)
	} else {
		newConsole(cmd.ErrOrStderr()).notice(message)
	}
}
