package archive

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"syscall"
)

// Disk is all that a Folder does to files. Paths have slashes.
type Disk interface {
	// Create makes an empty file, in place of any of that name.
	Create(name string) (File, error)
	ReadFile(name string) ([]byte, error)
	Stat(name string) (fs.FileInfo, error)
	Rename(from, to string) error
	// Remove takes a file or an empty directory.
	Remove(name string) error
	MkdirAll(dir string) error
	List(dir string) ([]string, error)
	// SyncDir makes the names in a directory outlive a loss of power.
	SyncDir(dir string) error
}

// File is an open file.
type File interface {
	io.WriteCloser
	io.WriterAt
	io.ReaderAt
	Sync() error
}

// Host is the whole file system.
func Host() Disk { return osDisk{host{}} }

// Under confines paths, and the links in them, to a directory.
func Under(root *os.Root) Disk { return osDisk{root} }

// fileSystem is the part of *os.Root that is needed.
type fileSystem interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	ReadFile(name string) ([]byte, error)
	Stat(name string) (fs.FileInfo, error)
	Rename(from, to string) error
	Remove(name string) error
	MkdirAll(name string, perm fs.FileMode) error
}

type host struct{}

func (host) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}
func (host) ReadFile(name string) ([]byte, error)         { return os.ReadFile(name) }
func (host) Stat(name string) (fs.FileInfo, error)        { return os.Stat(name) }
func (host) Rename(from, to string) error                 { return os.Rename(from, to) }
func (host) Remove(name string) error                     { return os.Remove(name) }
func (host) MkdirAll(name string, perm fs.FileMode) error { return os.MkdirAll(name, perm) }

// osDisk leaves permissions to the umask, since the files are for other programs to read.
type osDisk struct{ fileSystem }

func (d osDisk) Create(name string) (File, error) {
	file, err := d.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (d osDisk) MkdirAll(dir string) error { return d.fileSystem.MkdirAll(dir, 0o777) }

func (d osDisk) List(dir string) ([]string, error) {
	file, err := d.OpenFile(dir, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	names, err := file.Readdirnames(0)
	return names, errors.Join(err, file.Close())
}

// SyncDir only looks for the directory where that is all that can be done: on Windows, and on some network file systems.
func (d osDisk) SyncDir(dir string) error {
	file, err := d.OpenFile(dir, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	if runtime.GOOS != "windows" {
		err = file.Sync()
	}
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		err = nil
	}
	return errors.Join(err, file.Close())
}

// IsFull reports whether an error is for want of room.
func IsFull(err error) bool {
	const windowsHandleDiskFull, windowsDiskFull = syscall.Errno(39), syscall.Errno(112)
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) ||
		runtime.GOOS == "windows" && (errors.Is(err, windowsHandleDiskFull) || errors.Is(err, windowsDiskFull))
}
