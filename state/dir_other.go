//go:build !linux && !darwin

package state

import "os"

func tryLock(*os.File) bool { return false }

func freeBytes(string) (free uint64, known bool) { return 0, false }

func allocated(info os.FileInfo) int64 { return info.Size() }
