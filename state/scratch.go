package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const scratchPrefix = ".weir-scratch-"

// Scratch is a Disk that is not meant to outlive its process. It makes a directory only if it is written to.
type Scratch struct {
	// Parent is where that directory goes.
	Parent string
	disk   *Badger
}

// Write implements Disk.
func (s *Scratch) Write(changes map[string][]byte) error {
	if s.disk == nil {
		if err := s.open(); err != nil {
			return err
		}
	}
	return s.disk.Write(changes)
}

func (s *Scratch) open() error {
	s.removeAbandoned()
	if err := errors.Join(os.MkdirAll(s.Parent, 0o700), (&Badger{dir: s.Parent}).checkRoom(0)); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(s.Parent, scratchPrefix)
	if err != nil {
		return err
	}
	disk := &Badger{dir: dir, scratch: true}
	if disk.lock, err = lockDir(dir, true); err == nil {
		err = disk.open()
	}
	if err != nil {
		return errors.Join(err, disk.Close(), os.RemoveAll(dir))
	}
	s.disk = disk
	return nil
}

// removeAbandoned removes what killed processes have left. One that is only just being made has no lock yet.
func (s *Scratch) removeAbandoned() {
	files, _ := os.ReadDir(s.Parent)
	for _, f := range files {
		ours, _ := filepath.Match(scratchPrefix+"[0-9]*", f.Name())
		if info, err := f.Info(); !ours || err != nil || !f.IsDir() || time.Since(info.ModTime()) < 10*time.Second {
			continue
		}
		if lock, err := lockDir(filepath.Join(s.Parent, f.Name()), true); err == nil {
			if canLock {
				_ = os.RemoveAll(lock.Name()) // it may be another user's
			}
			_ = lock.Close()
		}
	}
}

// Read implements Disk.
func (s *Scratch) Read(key []byte, use func(value []byte) error) error {
	if s.disk == nil {
		return fmt.Errorf("%w: there is no entry with key %x", ErrDamaged, key)
	}
	return s.disk.Read(key, use)
}

// Scan implements Disk.
func (s *Scratch) Scan(visit func(key, value []byte) error) error {
	if s.disk == nil {
		return nil
	}
	return s.disk.Scan(visit)
}

// Bytes is the room that it takes.
func (s *Scratch) Bytes() int64 {
	if s.disk == nil {
		return 0
	}
	return DiskBytes(s.disk.dir)
}

// Clear implements Disk.
func (s *Scratch) Clear() error { return s.Close() }

// Close implements Disk. It removes the directory.
func (s *Scratch) Close() error {
	disk := s.disk
	if s.disk = nil; disk == nil {
		return nil
	}
	return errors.Join(disk.Close(), os.RemoveAll(disk.dir))
}
