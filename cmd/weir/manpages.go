//go:build manpages

package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/weir/weir/internal/version"
)

// Only make dist needs this command, so a build tag keeps its Markdown library out of the binary.
func init() {
	buildCommands = append(buildCommands, func() *cobra.Command {
		return &cobra.Command{
			Use:    "manpages DIR",
			Hidden: true,
			Args:   cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				root := cmd.Root()
				root.DisableAutoGenTag = true
				helpAsMarkdown(root)
				return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "weir " + version.String(), Manual: "weir manual"}, args[0])
			},
		}
	})
}

var markdownEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, ">", `\>`, "[", `\[`, "`", "\\`")

// helpAsMarkdown is needed because the generator reads plain help as Markdown, and leaves out what follows a flag.
func helpAsMarkdown(cmd *cobra.Command) {
	cmd.Long = markdownEscaper.Replace(cmd.Long)
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(f)
		f.Usage = markdownEscaper.Replace(usage)
	})
	for _, sub := range cmd.Commands() {
		helpAsMarkdown(sub)
	}
}
