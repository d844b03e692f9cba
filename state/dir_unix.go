//go:build linux || darwin

package state

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// canLock means that lockDir keeps other processes out, so that Badger need not.
const canLock = true

// lockDir locks a directory until the file is closed. Readers can share a lock.
func lockDir(dir string, write bool) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	how := syscall.LOCK_SH
	if write {
		how = syscall.LOCK_EX
	}
	if err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err == nil {
		return file, nil
	} else if _ = file.Close(); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrLocked
	}
	return nil, fmt.Errorf("cannot lock it: %w", err)
}

func freeBytes(dir string) (free uint64, known bool) {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil {
		return 0, false
	}
	return stat.Bavail * uint64(stat.Bsize), true
}

// allocated leaves out the holes in Badger's logs.
func allocated(info os.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Blocks * 512
	}
	return info.Size()
}
