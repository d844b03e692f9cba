package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/doctor"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
)

type doctorFlags struct {
	script         scriptFlags
	config         engine.Config
	topics, inputs []string
}

func doctorCommand() *cobra.Command {
	var f doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor [FILE.sql]",
		Short: "Check that a Kafka cluster lets weir run, and say what to change",
		Long: "Check the connection to every broker, the credentials, the ACLs, transactions and the clock, and say what to change.\n" +
			"With a script or --topic, it checks the ACLs of those topics too, and never writes to them. It exits with 1 if a check fails.",
		Example: "  weir doctor stats.sql --brokers kafka:9093 --command-config client.properties\n  weir doctor --topic clicks --topic word_stats:write --output json",
		Args:    cobra.MaximumNArgs(1),
		RunE:    action(f.run),
	}
	f.script.add(cmd)
	addBrokers(cmd, &f.config.Brokers, defaultBroker)
	addOutput(cmd)
	flags := cmd.Flags()
	flags.Lookup("output").Usage = "the `FORMAT`: json, or table for text (default: text)"
	flags.StringVar(&f.config.Cluster, "cluster", "weir", "the `NAME` that starts internal topics, groups and transactional ids")
	flags.StringSliceVar(&f.topics, "topic", nil, "a topic to be read, as `NAME`, or written, as NAME:write (repeatable)")
	flags.StringArrayVar(&f.inputs, "input", nil, "a stream of the script that comes from a file, as `NAME=PATH` (repeatable)")
	return cmd
}

func (f *doctorFlags) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("output") && flagText(cmd, "output") == "csv" {
		return mistakef("the checks are text or JSON, and not CSV")
	}
	if err := sql.CheckCluster(f.config.Cluster); err != nil {
		return mistakef("--cluster: %w", err)
	}
	if err := kafka.CheckBrokers(f.config.Brokers); err != nil {
		return mistakef("--brokers: %w", err)
	}
	uses, err := f.uses(cmd, args)
	if err != nil {
		return err
	}
	schemas, err := findRegistry(cmd)
	if err != nil {
		return err
	}
	defer schemas.Close()
	var unwritten error
	out := planOutput(cmd)
	failures, err := doctor.Run(cmd.Context(), doctor.Config{
		Kafka: kafka.Options{Brokers: f.config.Brokers, Security: propertiesOf(cmd).security, Prefix: f.config.Cluster + "."}, Registry: schemas, Uses: uses,
		Report: func(c doctor.Check) { unwritten = cmp.Or(unwritten, out.Check(c)) },
	})
	switch err = cmp.Or(err, unwritten); {
	case err != nil || failures == 0:
		return err
	case failures == 1:
		return errors.New("1 check failed")
	}
	return fmt.Errorf("%d checks failed", failures)
}

// uses reads the flags now. The script is compiled later, since that may need the brokers.
func (f *doctorFlags) uses(cmd *cobra.Command, args []string) (_ func(context.Context) (entry.Uses, error), err error) {
	var named []entry.TopicUse
	for _, given := range f.topics {
		name, use, _ := strings.Cut(given, ":")
		if use != "" && use != "read" && use != "write" {
			return nil, mistakef("--topic: expected NAME, NAME:read or NAME:write, found %q", given)
		} else if err := sql.CheckTopic(name); err != nil {
			return nil, mistakef("--topic: %w", err)
		}
		named = append(named, entry.TopicUse{Name: name, Read: use != "write", Write: use == "write", Create: use == "write"})
	}
	var script script
	hasScript := len(args) > 0 || f.script.inline != ""
	if hasScript {
		if script, err = f.script.read(cmd, args); err != nil {
			return nil, err
		}
	}
	f.config.Set, f.config.Stdin, f.config.Properties = script.set, cmd.InOrStdin(), propertiesOf(cmd).values
	f.config.SchemaRegistry = registryURLs(cmd)
	f.config.Inputs, err = readInputs(f.inputs)
	return func(ctx context.Context) (uses entry.Uses, err error) {
		if hasScript {
			uses, err = entry.ListUses(ctx, script.text, f.config)
		}
		for _, use := range named {
			uses.Add(use)
		}
		return uses, script.locate(err)
	}, err
}
