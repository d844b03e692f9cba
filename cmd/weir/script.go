package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/sql"
)

// scriptFlags are how run, explain and submit are given SQL.
type scriptFlags struct {
	inline string
	set    []string
}

type script struct {
	path, text string
	set        map[string]string
}

func (f *scriptFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.inline, "execute", "e", "", "the `SQL` itself, instead of a file")
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "a setting or default stream option for the whole script, as `NAME=VALUE` (repeatable)")
}

func (f *scriptFlags) read(cmd *cobra.Command, args []string) (s script, err error) {
	if s.set, err = readSet(f.set); err != nil {
		return s, err
	}
	if (len(args) == 0) == (f.inline == "") {
		return s, mistakef("give either a file of SQL or -e 'SQL'")
	}
	if s.text = f.inline; len(args) == 0 {
		return s, nil
	}
	s.path = args[0]
	s.text, err = readText(cmd, s.path)
	if _, missing := os.Stat(s.path); err != nil && missing != nil && strings.Contains(strings.ToUpper(s.path), "SELECT ") {
		return s, mistakef("the argument names a file; to give the SQL itself, write -e before it")
	} else if err != nil {
		return s, mistakef("cannot read the script: %w", err)
	}
	return s, nil
}

// readSet reads the values of --set.
func readSet(given []string) (map[string]string, error) {
	set, err := pairs("set", "NAME=VALUE", given)
	for name, text := range set {
		if text = strings.TrimSpace(text); len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\'' {
			set[name] = text[1 : len(text)-1] // quoted as it would be after SET
		}
	}
	return set, err
}

// readInputs reads the values of --input. Most shells leave a ~ after the equals sign as it is.
func readInputs(given []string) (map[string]string, error) {
	inputs, err := pairs("input", "NAME=PATH", given)
	for name, path := range inputs {
		if strings.HasPrefix(path, "~/") {
			inputs[name] = pathFrom("", path)
		}
	}
	return inputs, err
}

// openText opens a file, or standard input for "-", as UTF-8.
func openText(cmd *cobra.Command, path string) (text io.Reader, done func(), err error) {
	raw, done := cmd.InOrStdin(), func() {}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		raw, done = file, func() { _ = file.Close() }
	}
	if text, err = lines.Text(raw); err != nil {
		done()
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, done, nil
}

func readText(cmd *cobra.Command, path string) (string, error) {
	text, done, err := openText(cmd, path)
	if err != nil {
		return "", err
	}
	defer done()
	content, err := io.ReadAll(io.LimitReader(text, sql.MaxScriptBytes+1))
	return string(content), err
}

// locate puts the file's name in front of an SQL error's line and column.
func (s script) locate(err error) error {
	mistake, refusal := (*sql.Error)(nil), (*api.Error)(nil)
	if placed := errors.As(err, &mistake) || errors.As(err, &refusal) && refusal.Line > 0; placed && s.path != "" && s.path != "-" {
		return fmt.Errorf("%s:%w", s.path, err)
	}
	return err
}
