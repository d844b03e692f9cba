package sqltest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// edits are changes to a file's lines, by their numbers.
type edits struct {
	replaced map[int][]string
	// added come after their line, whatever becomes of it.
	added map[int][]string
}

func (e edits) replace(first, last int, with []string) {
	for line := first; line <= last; line++ {
		e.replaced[line], with = with, nil
	}
}

// add puts a new section after a line, and extend more lines of the section that it is in.
func (e edits) add(after int, lines ...string) { e.added[after] = append(e.added[after], lines...) }
func (e edits) extend(after int, lines []string) {
	e.added[after] = slices.Concat(lines, e.added[after])
}

// Mendable reports whether Update would make the test pass. An error that it does not expect is for a person to judge.
func (v *Verdict) Mendable() bool { return !v.stuck }

// Update rewrites the expectations that differ, and leaves every other byte of the file as it is.
func (v *Verdict) Update() error {
	s := v.script
	mark, isUTF8 := bytes.CutSuffix(s.raw, []byte(strings.Join(s.lines, "")))
	if !isUTF8 {
		return fmt.Errorf("%s: only a plain UTF-8 file can be updated; save it as that", s.Path)
	}
	text := bytes.NewBuffer(bytes.Clone(mark))
	ending, open := "\n", false
	write := func(lines []string) {
		for _, line := range lines {
			if open { // the last line had no end
				text.WriteString(ending)
			}
			text.WriteString(line + ending)
			open = false
		}
	}
	for i, line := range s.lines {
		own := line[len(strings.TrimRight(line, "\r\n")):]
		if own != "" {
			ending = own
		}
		if with, replaced := v.edits.replaced[i+1]; replaced {
			write(with)
		} else {
			text.WriteString(line)
			open = own == ""
		}
		write(v.edits.added[i+1])
	}
	if text.Len() > MaxFileBytes {
		return fmt.Errorf("%s: with these rows it would be longer than the limit of %d MB", s.Path, MaxFileBytes>>20)
	}
	if err := replaceFile(s.Path, text.Bytes()); err != nil {
		return fmt.Errorf("cannot update %s: %w", s.Path, err)
	}
	return nil
}

// replaceFile leaves either the old content or the new, whatever happens.
func replaceFile(path string, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".weir-test-*")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Chmod(info.Mode().Perm()), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error says more
	}
	return err
}
