package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/present"
)

func planCommand() *cobra.Command {
	f := planFlags{load: entry.Load{Sizing: true}}
	cmd := &cobra.Command{
		Use:   "plan [FILE.sql]",
		Short: "Say how many servers a load needs",
		Long: "Say how many servers a script needs for a load, by a queueing model.\n" +
			"What the flags leave out is measured if there are --brokers or a --server, and otherwise assumed.",
		Example: "  weir plan stats.sql --rate 5000000 --keys 100000\n  weir plan stats.sql --rate 2e7 --cores 8 --set shards=64 --output json\n" +
			"  weir plan --query word_stats --rate 3000000",
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			if f.load.Rate == 0 && len(f.config.Brokers) == 0 && !f.remote(cmd) {
				return mistakef("give --rate, or --brokers or --server to measure it")
			}
			plans, err := f.ask(cmd, args)
			if err != nil {
				return err
			} else if len(plans.Queries) == 0 {
				return mistakef("the script has no query; add a SELECT or an INSERT INTO")
			}
			return planOutput(cmd).Sizing(plans)
		}),
	}
	f.add(cmd)
	return cmd
}

// planFlags are those of plan and explain.
type planFlags struct {
	script scriptFlags
	config engine.Config
	load   entry.Load
	inputs []string
	query  string
}

func (f *planFlags) add(cmd *cobra.Command) {
	f.script.add(cmd)
	addBrokers(cmd, &f.config.Brokers)
	flags := addRemote(cmd).Flags()
	flags.Lookup("output").Usage = "the `FORMAT`: json, or table for text (default: text)"
	flags.Lookup("server").Usage = "the `URL` of a weir serve to ask, which knows its cluster and its catalog; only for --query is there a default"
	flags.StringVar(&f.query, "query", "", "the `NAME` of a submitted query, instead of a script")
	flags.StringArrayVar(&f.inputs, "input", nil, "infer a stream's columns from a file, as `NAME=PATH`; - is standard input (repeatable)")
	flags.StringVar(&f.config.Cluster, "cluster", "weir", "the `NAME` that starts internal topics, where a query's inferred columns are stored")
	flags.Float64Var(&f.load.Rate, "rate", 0, "`N` records a second, in each stream that the script does not write")
	flags.Int64Var(&f.load.Keys, "keys", 0, "`N` different keys in each query")
	flags.IntVar(&f.load.RecordBytes, "record-bytes", 0, "`N` bytes in a record")
	flags.IntVar(&f.load.Partitions, "partitions", 0, "`N` partitions in each topic")
	flags.IntVar(&f.load.Servers, "servers", 0, "compare the topologies on `N` servers")
	flags.IntVar(&f.load.Cores, "cores", 0, "`N` cores in each server (default: as here, or as the server has)")
	flags.Var((*sizeFlag)(&f.config.Memory), "memory", "the `SIZE` of the state that each server keeps in memory (default: as here, or as the server has)")
}

// remote goes by the command line alone, so that a script can be checked while the usual server is down.
func (f *planFlags) remote(cmd *cobra.Command) bool {
	return f.query != "" || cmd.Flags().Changed("server")
}

func (f *planFlags) ask(cmd *cobra.Command, args []string) (plans api.Plans, err error) {
	var script script
	switch flags := cmd.Flags(); {
	case flags.Changed("output") && flagText(cmd, "output") == "csv":
		return plans, mistakef("a plan is text or JSON, and not CSV")
	case f.remote(cmd) && (brokersNamed(cmd) || len(f.inputs) > 0):
		return plans, mistakef("a server uses its own brokers and files, so --brokers, --command-config and --input cannot go with --server or --query")
	case f.query == "":
		if script, err = f.script.read(cmd, args); err != nil {
			return plans, err
		}
	case len(args) > 0 || f.script.inline != "" || len(f.script.set) > 0:
		return plans, mistakef("--query names a query that has been submitted, so it takes no script and no --set")
	}
	if f.remote(cmd) {
		plans, err = f.askServer(cmd, script)
		return plans, script.locate(err)
	}
	if f.config.Inputs, err = readInputs(f.inputs); err != nil {
		return plans, err
	}
	f.config.Properties = propertiesOf(cmd).values
	f.config.SchemaRegistry = registryURLs(cmd)
	f.config.Set, f.config.Stdin, f.config.Notice = script.set, cmd.InOrStdin(), newConsole(cmd.ErrOrStderr()).notice
	document, err := entry.Plan(cmd.Context(), script.text, f.config, f.load)
	if err != nil {
		return plans, script.locate(err)
	}
	err = json.Unmarshal(document, &plans)
	return plans, err
}

func (f *planFlags) askServer(cmd *cobra.Command, script script) (api.Plans, error) {
	client, err := newClient(cmd)
	if err != nil {
		return api.Plans{}, err
	}
	defer client.Close()
	l := f.load
	return client.Plans(cmd.Context(), api.Question{
		SQL: script.text, Set: script.set, Query: f.query, Rate: l.Rate, Keys: l.Keys, RecordBytes: l.RecordBytes, Partitions: l.Partitions,
		Servers: l.Servers, Cores: l.Cores, MemoryBytes: f.config.Memory, Sizing: l.Sizing,
	})
}

// planOutput is text unless the command line asks for JSON: a variable or the config file chooses the format of rows.
func planOutput(cmd *cobra.Command) present.Output {
	out := newOutput(cmd)
	out.Chosen = cmd.Flags().Changed("output")
	return out
}
