//go:build !linux && !darwin

package state

import "os"

const canLock = false

func lockDir(dir string, _ bool) (*os.File, error) { return os.Open(dir) }

func freeBytes(string) (free uint64, known bool) { return 0, false }

func allocated(info os.FileInfo) int64 { return info.Size() }
