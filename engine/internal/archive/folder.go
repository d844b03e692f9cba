// Package archive writes a query's rows to a folder, as files that become visible whole and once.
//
// A batch's files are staged, under names that no reader looks for. The caller then commits their
// Commit somewhere durable, and publishes them, which renames each. After a crash it publishes the
// last Commit again, and only then sweeps away what else is staged. It commits nothing before the
// last Commit has been published. Every step that fails for the disk's sake can be tried again.
package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/cespare/xxhash/v2"
)

// ownDir holds each writer's staging directory. Readers of partitioned folders skip names that start so.
const ownDir = "_weir"

// ErrGone means that something staged has been removed or changed, so trying again is no use.
var ErrGone = errors.New("its staged files have been removed or changed")

// Commit names the files of one batch.
type Commit struct {
	// Name is that of every file.
	Name string `json:"name"`
	// Rows counts each file's rows, by its subfolder. It can be left out once they have been published.
	Rows map[string]int64 `json:"rows,omitempty"`
}

var plainName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._=-]*$`)

// check keeps a Commit that was read from elsewhere inside the folder.
func (c *Commit) check() error {
	for _, name := range append(c.subfolders(), c.Name) {
		if !plainName.MatchString(name) {
			return fmt.Errorf("%w: %q is no name of weir's", ErrGone, name)
		}
	}
	return nil
}

func (c *Commit) subfolders() (all []string) {
	for subfolder := range c.Rows {
		all = append(all, subfolder)
	}
	slices.Sort(all)
	return all
}

// stem is a file's name less its extension, which no pattern must find in a name of the staging directory.
func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// Folder is one writer's access to a folder. Writers with different owners never touch each other's files.
type Folder struct {
	disk          Disk
	path, staging string
	// receipt is the name of the empty file that shows the last Commit to have been published, whatever has become of its files since.
	receipt string
}

// NewFolder does no I/O.
func NewFolder(disk Disk, folder, owner string) *Folder {
	return &Folder{disk: disk, path: folder, staging: path.Join(folder, ownDir, fmt.Sprintf("%016x", xxhash.Sum64String(owner)))}
}

// Staging is the directory of the writer's own files.
func (f *Folder) Staging() string { return f.staging }

func (f *Folder) own(name string) string { return path.Join(f.staging, name) }

func (f *Folder) staged(name, subfolder string) string {
	return f.own("." + stem(name) + "." + subfolder[strings.IndexByte(subfolder, '=')+1:] + ".staged")
}

// Prepare makes the folder and the staging directory, if they are missing.
func (f *Folder) Prepare() error {
	if err := f.disk.MkdirAll(f.staging); err != nil {
		return err
	}
	for _, dir := range []string{path.Dir(f.staging), f.path} {
		if err := f.disk.SyncDir(dir); err != nil {
			return err
		}
	}
	for dir := filepath.Clean(f.path); filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		if err := f.disk.SyncDir(filepath.ToSlash(filepath.Dir(dir))); errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
			break // nothing was made from here up
		} else if err != nil {
			return err
		}
	}
	return nil
}

// HasFiles reports whether anyone has published a file.
func (f *Folder) HasFiles() bool {
	names, _ := f.disk.List(f.path) // it is only for a notice
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "date=") })
}

// Leftovers lists the staging directory. A writer that may have been replaced must show that it had
// not been, by a commit, between this and the Sweep.
func (f *Folder) Leftovers() ([]string, error) { return f.disk.List(f.staging) }

// Sweep removes leftovers, as far as it can: one that stays is harmless.
func (f *Folder) Sweep(leftovers []string) {
	for _, name := range leftovers {
		if name != f.receipt {
			_ = f.disk.Remove(f.own(name))
		}
	}
}

// Leave removes the staging directory of a writer that will never write again, as far as it can.
func (f *Folder) Leave() {
	leftovers, _ := f.Leftovers()
	f.receipt = ""
	f.Sweep(leftovers)
	_ = f.disk.Remove(f.staging)
}

func (f *Folder) exists(name string) (bool, error) {
	_, err := f.disk.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// write makes a file durable, though not its name, and leaves none behind if it fails.
func (f *Folder) write(name string, fill func(File) error) error {
	file, err := f.disk.Create(name)
	if err != nil {
		return goneIfMissing(err)
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if closed := file.Close(); err == nil {
		err = closed
	}
	if err != nil {
		_ = f.disk.Remove(name) // it only takes room
	}
	return err
}

func goneIfMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %w", ErrGone, err)
	}
	return err
}
