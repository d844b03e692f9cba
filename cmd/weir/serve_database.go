package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/dburl"
)

// readDatabases puts together again the URLs that a list has cut at their commas, as between two hosts.
// It refuses a password on the command line, where every user of the machine can see it.
func readDatabases(cmd *cobra.Command, pieces []string) (urls []string, err error) {
	for _, piece := range pieces {
		if len(urls) == 0 || dburl.Starts(piece) {
			urls = append(urls, piece)
		} else {
			urls[len(urls)-1] += "," + piece
		}
	}
	for _, url := range urls {
		if _, err := dburl.Parse(url); errors.Is(err, dburl.ErrPassword) && cmd.Flags().Changed("database") {
			return nil, mistakef("--database: on the command line %w", err)
		}
	}
	return urls, nil
}
