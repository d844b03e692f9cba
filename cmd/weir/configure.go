package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/suggest"
)

// origin is the annotation of a flag that a variable or the config file has set.
const origin = "origin"

// configure gives the flags that the command line left alone their WEIR_ variables, or else their values in the config file.
func configure(cmd *cobra.Command) error {
	file, err := readConfig(cmd)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		f, s := cmd.Flags().Lookup(name), settings[name]
		if f == nil || s.only != "" && s.only != cmd.Name() {
			continue
		}
		variable := "WEIR_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		values, place := file[name].Values, file[name].Place
		if f.Changed {
			values, place = flagValues(f), "--"+name
		} else if text := os.Getenv(variable); text != "" {
			values, place = []string{text}, variable
			if s.lines {
				values = strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
			}
		}
		if len(values) == 0 {
			continue
		}
		if values, err = s.parse(values); err == nil {
			err = setFlag(f, values)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		_ = cmd.Flags().SetAnnotation(name, origin, []string{place}) // the flag exists
	}
	return nil
}

func flagValues(f *pflag.Flag) []string {
	if list, ok := f.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{f.Value.String()}
}

func setFlag(f *pflag.Flag, values []string) error {
	if list, ok := f.Value.(pflag.SliceValue); ok {
		return list.Replace(values)
	}
	return f.Value.Set(values[0])
}

// given reports whether a flag has a value other than its default: from the command line, a variable or the config file.
func given(cmd *cobra.Command, name string) bool {
	f := cmd.Flags().Lookup(name)
	return f.Changed || f.Annotations[origin] != nil
}

// readConfig checks the whole file, so that a mistake shows at once and not only in the command that uses the key.
func readConfig(cmd *cobra.Command) (map[string]config.Entry, error) {
	flag, _ := cmd.Flags().GetString("config")
	named := cmp.Or(flag, os.Getenv("WEIR_CONFIG"))
	path := cmp.Or(named, userFile("config.yaml"))
	entries, err := config.Read(path)
	if unreadable := (*fs.PathError)(nil); errors.As(err, &unreadable) {
		if _, unseen := os.Stat(path); named == "" && unseen != nil {
			return nil, nil
		}
		return nil, fmt.Errorf("cannot read the config file: %w", err)
	} else if err != nil {
		return nil, err
	}
	byKey := map[string]config.Entry{}
	for _, e := range entries {
		e.Key = string(kafkaSpellings(nil, e.Key))
		s, known := settings[e.Key]
		if earlier, twice := byKey[e.Key]; twice {
			return nil, fmt.Errorf("%s: %s is already given at %s", e.Place, e.Key, earlier.Place)
		} else if !known {
			return nil, fmt.Errorf("%s: %s", e.Place, unknownKey(e.Key))
		}
		if e.Values, err = s.parse(e.Values); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", e.Place, e.Key, err)
		}
		if s.path {
			e.Values[0] = pathFrom(filepath.Dir(path), e.Values[0])
		}
		byKey[e.Key] = e
	}
	return byKey, nil
}

func unknownKey(key string) string {
	keys := slices.Sorted(maps.Keys(settings))
	if key == "token" {
		return "the token does not belong in this file; give token-file, or set WEIR_TOKEN"
	} else if near := suggest.Nearest(key, keys); near != "" {
		return fmt.Sprintf("there is no key %q; did you mean %s?", key, near)
	}
	return fmt.Sprintf("there is no key %q; the keys are %s", key, strings.Join(keys, ", "))
}

// pathFrom reads a path in a file of that directory, so that it means the same wherever weir is run.
func pathFrom(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	} else if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// userConfigDir is a variable so that tests can keep out of the developer's.
var userConfigDir = os.UserConfigDir

// userFile is a path in the user's config directory, or "" if there is no such directory.
func userFile(name string) string {
	dir, err := userConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "weir", name)
}
