package proc

import (
	"io/fs"
	"path/filepath"
	"syscall"
	"time"
)

const diskSampleEvery = 250 * time.Millisecond

// Disk returns the space that a directory's files take, which for sparse ones is less than their length.
func Disk(dir string) (bytes int64) {
	const blockBytes = 512
	// Errors are passed over, because files come and go while their owner runs.
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Sys().(*syscall.Stat_t).Blocks * blockBytes
		}
		return nil
	})
	return bytes
}

// WatchDisk samples Disk until the function returned is called, which gives the greatest sample.
func WatchDisk(dir string) (stop func() int64) {
	stopped, result := make(chan struct{}), make(chan int64)
	go func() {
		for peak := int64(0); ; {
			select {
			case <-stopped:
				result <- max(peak, Disk(dir))
				return
			case <-time.After(diskSampleEvery):
				peak = max(peak, Disk(dir))
			}
		}
	}()
	return func() int64 {
		close(stopped)
		return <-result
	}
}
