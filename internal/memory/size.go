// Package memory shares a process's memory for state among its queries.
package memory

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// The limits on a size.
const (
	Least = 1 << 20
	Most  = 1 << 50
)

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgt])i?)?b?$`)

// ParseSize reads a size such as 256MB, 1.5 GiB or 512m. Units are powers of 1,024 however they are spelled, as they are to Java and Docker.
func ParseSize(text string) (int64, error) {
	parts := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0, fmt.Errorf("expected a size such as 256MB or 4GB, found %.40q", text)
	}
	size, _ := strconv.ParseFloat(parts[1], 64) // too large a number is infinite
	if parts[2] != "" {
		size *= float64(int64(1) << (10 * (1 + strings.Index("kmgt", parts[2]))))
	}
	if size < Least || size > Most {
		return 0, fmt.Errorf("%.40q is not from 1MB to 1024TB; write it with a unit, such as 256MB", text)
	}
	return int64(size), nil
}

// Default is half of what the process may use: the machine's memory, or its container's limit if that is less.
func Default() int64 { return half(memlimit.FromSystem, memlimit.FromCgroup) }

func half(limits ...memlimit.Provider) int64 {
	const unknown = 2 << 30
	least := uint64(Most)
	for _, limit := range limits {
		if bytes, err := limit(); err == nil && bytes > 0 {
			least = min(least, bytes)
		}
	}
	if least == Most {
		least = unknown
	}
	return max(int64(least/2), Least)
}
