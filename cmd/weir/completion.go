package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir/weir/internal/render"
)

// completionTimeout is how long a Tab waits for the server.
const completionTimeout = 2 * time.Second

// otherChoices are the values of flags that are not settings.
var otherChoices = map[string][]string{"until": {"end", "caught-up"}, "start": {"earliest", "latest"}}

// addCompletion adds the commands completion and help, and says what follows each flag and command.
func addCompletion(root *cobra.Command) {
	commands := slices.Clone(root.Commands())
	for _, cmd := range root.Commands() {
		commands = append(commands, cmd.Commands()...)
	}
	for _, cmd := range commands {
		switch {
		case cmd.ValidArgsFunction != nil:
		case strings.Contains(cmd.Use, "FILE.sql"):
			cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"sql"}, cobra.ShellCompDirectiveFilterFileExt)
		case !strings.Contains(cmd.Use, "FILE"):
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			choices := slices.Concat(settings[f.Name].choices, otherChoices[f.Name])
			directive := cobra.ShellCompDirectiveNoFileComp
			if kind, _ := pflag.UnquoteUsage(f); kind == "FILE" {
				directive = cobra.ShellCompDirectiveDefault
			} else if kind == "DIR" {
				directive = cobra.ShellCompDirectiveFilterDirs
			}
			_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(choices, directive)) // it fails if the flag has its own
		})
	}
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for path, example := range map[string]string{
		"help":                  "weir help inspect",
		"completion":            "source <(weir completion bash)",
		"completion bash":       "source <(weir completion bash)",
		"completion zsh":        "source <(weir completion zsh)",
		"completion fish":       "weir completion fish | source",
		"completion powershell": "weir completion powershell | Out-String | Invoke-Expression",
	} {
		if cmd, _, err := root.Find(strings.Fields(path)); err == nil {
			cmd.Example = "  " + example
		}
	}
}

func completeQuery(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return completeQueries(cmd, args, prefix)
}

// completeQueries offers the server's queries that are not yet named. It keeps quiet about failures.
func completeQueries(cmd *cobra.Command, args []string, prefix string) (names []string, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp
	if configure(cmd) != nil {
		return nil, directive
	}
	client, err := newClient(cmd)
	if err != nil {
		return nil, directive
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	queries, _ := client.Queries(ctx)
	for _, q := range queries {
		if strings.HasPrefix(q.Name, prefix) && !slices.Contains(args, q.Name) {
			names = append(names, string(render.AppendSafe(nil, []byte(q.Name)))+"\t"+string(render.AppendSafe(nil, []byte(q.State))))
		}
	}
	return names, directive
}
