package input

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/lines"
)

// anyDepth is the part of a pattern that stands for any number of folders.
const anyDepth = "**"

// expand gives regular files in the order of their names, or if only folders match, the files in those.
func expand(in lines.FileSystem, pattern string) ([]*file, error) {
	pattern = filepath.ToSlash(pattern)
	if slices.Contains(strings.Split(pattern, "/"), anyDepth) {
		return expandAnyDepth(in, pattern)
	}
	files, folders, err := glob(in, pattern)
	switch {
	case err != nil:
		return nil, err
	case len(files) == 0 && len(folders) == 0:
		return nil, fmt.Errorf("no file matches %s", pattern)
	case len(files) == 0:
		return inFolders(in, pattern, folders...)
	case len(folders) > 0:
		files[0].unread = folders[0]
	}
	return files, nil
}

// expandAnyDepth gives those files of the folders before the ** whose paths end as the pattern does.
func expandAnyDepth(in lines.FileSystem, pattern string) ([]*file, error) {
	parts := strings.Split(pattern, "/")
	at := slices.Index(parts, anyDepth)
	ending := parts[at+1:]
	if slices.Contains(ending, anyDepth) {
		return nil, fmt.Errorf("%s: a pattern can have only one %s", pattern, anyDepth)
	} else if _, err := path.Match(pattern, ""); err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	_, folders, err := glob(in, path.Dir(strings.Join(parts[:at+1], "/")))
	if err != nil {
		return nil, err
	}
	w := walker{in: in}
	for _, folder := range folders {
		w.wanted = func(name string) bool {
			below := strings.Split(strings.TrimPrefix(name[len(folder):], "/"), "/")
			matches, _ := path.Match(strings.Join(ending, "/"), strings.Join(below[max(len(below)-len(ending), 0):], "/"))
			return matches
		}
		if err := w.walk(folder, nil); err != nil {
			return nil, err
		}
	}
	if len(w.files) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	return w.sorted(), nil
}

// glob gives the regular files and the folders that match, in the order of their names.
func glob(in lines.FileSystem, pattern string) (files []*file, folders []string, err error) {
	names, err := fs.Glob(directories{in}, pattern)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", pattern, err)
	}
	if len(names) > MaxFiles {
		return nil, nil, fmt.Errorf("%s matches more than the limit of %d files", pattern, MaxFiles)
	}
	slices.Sort(names)
	for _, name := range names {
		if matchedAside(pattern, name) {
			continue
		}
		if info, err := in.Stat(name); err != nil {
			return nil, nil, err
		} else if info.Mode().IsRegular() {
			f := named(in, name, info)
			f.parts = partsOf(name)
			f.unordered, files = len(f.parts) > 0, append(files, f)
		} else if info.IsDir() && !matchedAside(pattern+"/*", name+"/-") {
			folders = append(folders, name)
		}
	}
	return files, folders, nil
}

// matchedAside reports whether a wildcard matched what is set aside. A file such as _app.log is not:
// markers, such as _SUCCESS and _metadata, have no extension.
func matchedAside(pattern, name string) bool {
	for isFile := true; strings.ContainsAny(pattern, "*?["); isFile = false {
		base := path.Base(name)
		isData := isFile && base[0] == '_' && path.Ext(base) != ""
		if isAside(base) && !isData && path.Base(pattern)[0] != base[0] {
			return true
		}
		pattern, name = path.Dir(pattern), path.Dir(name)
	}
	return false
}

// directories is as much of an fs.FS as fs.Glob needs, with absolute paths allowed.
type directories struct{ in lines.FileSystem }

func (d directories) Stat(name string) (fs.FileInfo, error) { return d.in.Stat(name) }

func (d directories) Open(name string) (fs.File, error) {
	if name == "" {
		name = "/"
	}
	if info, err := d.in.Stat(name); err != nil || !info.IsDir() { // opening a named pipe would block
		return nil, fs.ErrNotExist
	}
	return d.in.Open(name)
}
