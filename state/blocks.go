package state

import (
	"encoding/binary"
	"fmt"
)

// isBlock reports whether a record's key is that of a spilled block: shard, operator, kind, number and part.
func isBlock(key []byte) bool { return len(key) == 2+1+coldKeySize+4 && key[3] == blockKind }

// Lend lets the blocks among some changes be read before they are committed.
func (s *Store) Lend(changes []Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range changes {
		if c.Value != nil && isBlock(c.Key) {
			s.lent[string(c.Key)], s.lentSize = c.Value, s.lentSize+len(c.Value)
		}
	}
}

// Blocks returns the store of one operator's blocks in a journal's shard.
func (s *Store) Blocks(j *Journal, operator byte) BlockStore { return blocks{s, j, operator} }

type blocks struct {
	store    *Store
	journal  *Journal
	operator byte
}

func (b blocks) entryKey(key []byte) []byte {
	return append(append(make([]byte, 0, 1+coldKeySize), b.operator), key...)
}

func (b blocks) ClaimBlock(key []byte, size int) bool {
	key = b.entryKey(key)
	for part := range partsOf(size) {
		full := b.journal.recordKey(key, part)
		if value, changed := b.store.pending[string(full)]; changed && value == nil || !changed && !b.store.onDisk[string(full)] {
			return false
		}
	}
	b.journal.note(key, size)
	return true
}

// ReadBlock leaves a record's own checksum alone: a block has one for each page.
func (b blocks) ReadBlock(key []byte, size int, read func([]byte)) error {
	var joined []byte
	parts := partsOf(size)
	for part := range parts {
		full := b.journal.recordKey(b.entryKey(key), part)
		err := b.store.read(full, func(sealed []byte) error {
			if len(sealed) < 1+1+4 || sealed[0] != Version {
				return fmt.Errorf("%w: the entry with key %x cannot be read", ErrDamaged, full)
			}
			_, n := binary.Uvarint(sealed[1 : len(sealed)-4])
			if payload := sealed[1+max(n, 0) : len(sealed)-4]; parts == 1 {
				read(payload)
			} else {
				joined = append(joined, payload...)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if parts > 1 {
		read(joined)
	}
	return nil
}

func (s *Store) read(key []byte, use func(sealed []byte) error) error {
	s.mu.Lock()
	var sealed []byte
	for _, held := range [...]map[string][]byte{s.lent, s.pending, s.writing} {
		if sealed == nil {
			sealed = held[string(key)]
		}
	}
	if s.mu.Unlock(); sealed != nil {
		return use(sealed)
	}
	return s.disk.Read(key, use)
}
