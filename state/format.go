// Package state stores a query's keyed state: as records for its changelog topic, and as
// checkpoints in Badger. docs/state-format.md describes the bytes.
//
// The changelog is the truth. Badger holds only what Kafka has committed, and saves replaying all
// of it. The package is part of weir's engine and not for outside use.
package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// Version is the format of everything that weir stores.
const Version = 1

var (
	// ErrDamaged means that stored bytes fail their checksum or make no sense.
	ErrDamaged = errors.New("damaged state")
	// ErrVersion means that stored bytes are sound, but from a newer weir.
	ErrVersion = errors.New("state of an unknown format")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Writer takes an operator's changes. It copies what it keeps.
type Writer interface {
	Put(key, value []byte)
	Delete(key []byte)
}

func checksum(key, versioned []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, versioned)
}

// Seal returns the stored value for a key: the version, the payloads, and a checksum of all three.
func Seal(key []byte, payloads ...[]byte) []byte {
	size := 1 + 4
	for _, p := range payloads {
		size += len(p)
	}
	sealed := append(make([]byte, 0, size), Version)
	for _, p := range payloads {
		sealed = append(sealed, p...)
	}
	return binary.BigEndian.AppendUint32(sealed, checksum(key, sealed))
}

// Unseal checks a stored value and returns its payload.
func Unseal(key, sealed []byte) ([]byte, error) {
	end := len(sealed) - 4
	if end < 1 || checksum(key, sealed[:end]) != binary.BigEndian.Uint32(sealed[end:]) {
		return nil, fmt.Errorf("%w: the entry with key %x fails its checksum", ErrDamaged, key)
	}
	if sealed[0] != Version {
		return nil, fmt.Errorf("%w: it has version %d and this weir reads version %d; upgrade weir", ErrVersion, sealed[0], Version)
	}
	return sealed[1:end], nil
}
