// Package proc runs child processes and measures them through Linux's /proc.
package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"
)

// tick is the unit of /proc's CPU times, which Linux fixes for user space.
const tick = 10 * time.Millisecond

// CPU returns the user and system time that a running process has used.
func CPU(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	return parseCPU(stat)
}

func parseCPU(stat []byte) (time.Duration, error) {
	// Fields are counted from the end of the program's name, which may hold spaces.
	const user, system = 11, 12
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= system {
		return 0, fmt.Errorf("unexpected process status %q", stat)
	}
	var total time.Duration
	for _, field := range fields[user : system+1] {
		ticks, err := strconv.ParseInt(string(field), 10, 64)
		if err != nil {
			return 0, fmt.Errorf("unexpected process status: %w", err)
		}
		total += time.Duration(ticks) * tick
	}
	return total, nil
}

// RSS returns the bytes that a process has resident now, or 0 once it has ended.
func RSS(pid int) int64 { return readStatus(pid).bytes("VmRSS:") }

// A status describes a process's memory. Once the process has ended, every size is 0.
type status []byte

func readStatus(pid int) status {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return text
}

// peakRSS returns the most bytes that have been resident. The figure that wait
// returns will not do: it starts from the parent's own peak.
func (s status) peakRSS() int64 { return s.bytes("VmHWM:") }

func (s status) bytes(field string) int64 {
	_, rest, _ := bytes.Cut(s, []byte(field))
	number, _, _ := bytes.Cut(rest, []byte("kB"))
	kilobytes, _ := strconv.ParseInt(string(bytes.TrimSpace(number)), 10, 64)
	return kilobytes << 10
}
