package input

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/value"
)

// walker gathers the regular files under some folders.
type walker struct {
	in    lines.FileSystem
	files []*file
	// wanted, unless it is nil, picks among them.
	wanted func(name string) bool
}

// inFolders gives the files in byte order of their paths. name is what the user wrote.
func inFolders(in lines.FileSystem, name string, folders ...string) ([]*file, error) {
	w := walker{in: in}
	for _, folder := range folders {
		if err := w.walk(filepath.ToSlash(folder), nil); err != nil {
			return nil, err
		}
	}
	if len(w.files) == 0 {
		return nil, fmt.Errorf("folder %s has no files, other than any whose names start with . or _", name)
	}
	return w.sorted(), nil
}

func (w *walker) sorted() []*file {
	slices.SortFunc(w.files, func(a, b *file) int { return strings.Compare(a.name, b.name) })
	return w.files
}

func (w *walker) walk(name string, above []fs.FileInfo) error {
	info, err := w.in.Stat(name)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular() && w.wanted != nil && !w.wanted(name):
		return nil
	case info.Mode().IsRegular() && len(w.files) == MaxFiles:
		return fmt.Errorf("with %s, the folder has more than the limit of %d files", name, MaxFiles)
	case info.Mode().IsRegular():
		f := named(w.in, name, info)
		f.parts, f.unordered = partsOf(name), true
		w.files = append(w.files, f)
		return nil
	case !info.IsDir(), slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }): // a link may lead back up
		return nil
	}
	folder, err := w.in.Open(name)
	if err != nil {
		return err
	}
	entries, err := folder.Readdirnames(-1)
	if err := errors.Join(err, folder.Close()); err != nil {
		return err
	}
	for _, entry := range entries {
		if isAside(entry) {
			continue
		}
		if err := w.walk(strings.TrimSuffix(name, "/")+"/"+entry, append(above, info)); err != nil {
			return err
		}
	}
	return nil
}

// isAside goes by the marks that Hadoop, Spark and weir put on what is unfinished or is not data.
func isAside(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// part is a folder named as Hive names them, such as date=2025-03-10. It is a column of the files within.
type part struct {
	name, text string
	null       bool
}

func partsOf(name string) (parts []part) {
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
		return strings.ToValidUTF8(text, "\ufffd")
	}
	for folder := range strings.SplitSeq(path.Dir(name), "/") {
		if name, text, is := strings.Cut(folder, "="); is && name != "" {
			p := part{unescape(name), unescape(text), text == "__HIVE_DEFAULT_PARTITION__" || text == "NULL"}
			parts = append(slices.DeleteFunc(parts, func(outer part) bool { return outer.name == p.name }), p)
		}
	}
	return parts
}

// field is a BIGINT only if that keeps the text, so month=03 is a STRING.
func (p part) field() value.Field {
	if p.null {
		return value.Field{Name: p.name, Type: value.Unknown}
	} else if n, err := strconv.ParseInt(p.text, 10, 64); err == nil && strconv.FormatInt(n, 10) == p.text {
		return value.Field{Name: p.name, Type: value.Bigint}
	}
	return value.Field{Name: p.name, Type: value.String}
}

// partMembers spells the wanted columns that a file's path gives as JSON members, each followed by a comma. It returns the others too.
func (f *file) partMembers(wanted []value.Field) (members []byte, absent []string) {
	for _, column := range wanted {
		i := slices.IndexFunc(f.parts, func(p part) bool { return strings.EqualFold(p.name, column.Name) })
		if i < 0 {
			absent = append(absent, column.Name)
			continue
		}
		members = append(value.AppendQuoted(members, []byte(f.parts[i].name)), ':')
		switch p := f.parts[i]; {
		case p.null:
			members = append(members, "null"...)
		case column.Type.Numeric() && p.field().Type == value.Bigint:
			members = append(members, p.text...)
		default:
			members = value.AppendQuoted(members, []byte(p.text))
		}
		members = append(members, ',')
	}
	return members, absent
}

// Unordered reports whether the order of the files says nothing of the order in which their records came.
func (in *Input) Unordered() bool {
	return slices.ContainsFunc(in.files, func(f *file) bool { return f.unordered })
}
