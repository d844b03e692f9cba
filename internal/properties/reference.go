package properties

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// reference is the form of Kafka's config providers: ${provider:name} or ${provider:path:name}.
var reference = pattern(`\$\{([\w.-]+):([^}]*)\}`)

// providers are Kafka's own, by their classes' names.
var providers = map[string]string{"EnvVarConfigProvider": "env", "FileConfigProvider": "file", "DirectoryConfigProvider": "dir"}

// filled is a key's entry with its references filled in. env, file and dir need no declaring.
func (s Set) filled(key string) (entry, error) {
	e := s[key]
	if !strings.Contains(e.value, "${") {
		return e, nil
	}
	var failure error
	e.value = reference().ReplaceAllStringFunc(e.value, func(text string) string {
		parts := reference().FindStringSubmatch(text)
		kind, class := parts[1], s.Get("config.providers."+parts[1]+".class")
		if class != "" {
			kind = providers[class[strings.LastIndexByte(class, '.')+1:]]
		} else if !slices.Contains([]string{"env", "file", "dir"}, kind) {
			return text
		}
		value, err := provide(kind, parts[2])
		if err != nil && failure == nil {
			failure = s.Errorf(key, "%s: %w", text, err)
		}
		return value
	})
	return e, failure
}

func provide(kind, name string) (string, error) {
	cut := strings.LastIndexByte(name, ':')
	path, name := name[:max(cut, 0)], name[cut+1:]
	switch {
	case kind == "":
		return "", errors.New("weir has only Kafka's own config providers, for variables, files and directories")
	case kind == "env":
		if value, found := os.LookupEnv(name); found {
			return value, nil
		}
		return "", errors.New("the variable is not set")
	case path == "":
		return "", errors.New("expected a path, a colon and a name")
	case kind == "dir":
		text, err := ReadText(filepath.Join(path, name))
		return strings.TrimSpace(text), err
	}
	other, err := Read(path)
	if name = cmp.Or(aliases[name], name); err == nil && !other.Has(name) {
		err = fmt.Errorf("%s has no such key", path)
	}
	return other.Get(name), err
}
