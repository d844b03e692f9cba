package lines

import (
	"io/fs"
	"os"
)

// FileSystem is where paths are looked up. An *os.Root is one that confines them to a directory.
type FileSystem interface {
	Open(name string) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
}

// Host is the whole file system.
type Host struct{}

// Open implements FileSystem.
func (Host) Open(name string) (*os.File, error) { return os.Open(name) }

// Stat implements FileSystem.
func (Host) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }
