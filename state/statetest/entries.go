// Package statetest stands in for the changelog and the disk, in tests of operators.
package statetest

import (
	"bytes"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/weir/weir/state"
)

// Entries is what one shard of one operator has saved. It is a state.Writer and a state.BlockStore.
type Entries struct {
	Stored map[string][]byte
	// Written counts the bytes that have been put, and Reads the blocks that have been read.
	Written int
	Reads   atomic.Int64
}

// New returns one that holds nothing.
func New() *Entries { return &Entries{Stored: map[string][]byte{}} }

// Clone returns a copy, with its counts at zero.
func (e *Entries) Clone() *Entries { return &Entries{Stored: maps.Clone(e.Stored)} }

// Put implements state.Writer.
func (e *Entries) Put(key, value []byte) {
	e.Stored[string(key)], e.Written = bytes.Clone(value), e.Written+len(key)+len(value)
}

// Delete implements state.Writer.
func (e *Entries) Delete(key []byte) { delete(e.Stored, string(key)) }

// ReadBlock implements state.BlockStore. It spoils the bytes afterwards, to show up whoever keeps them.
func (e *Entries) ReadBlock(key []byte, _ int, read func([]byte)) error {
	block, ok := e.Stored[string(key)]
	if !ok {
		return fmt.Errorf("%w: there is no block %x", state.ErrDamaged, key)
	}
	const small = 8 << 10
	if e.Reads.Add(1); len(block) <= small {
		block = bytes.Clone(block)
		defer clear(block)
	}
	read(block)
	return nil
}

// ClaimBlock implements state.BlockStore.
func (e *Entries) ClaimBlock(key []byte, size int) bool { return len(e.Stored[string(key)]) == size }

// Bytes is the size of all the entries.
func (e *Entries) Bytes() (n int) {
	for key, value := range e.Stored {
		n += len(key) + len(value)
	}
	return n
}

// Load gives each entry, in no particular order, to a Cold or to its operator.
func (e *Entries) Load(cold *state.Cold, operator func(key, value []byte) error) error {
	for key, value := range e.Stored {
		load := operator
		if state.IsCold([]byte(key)) {
			load = cold.Load
		}
		if err := load([]byte(key), value); err != nil {
			return err
		}
	}
	return cold.Loaded()
}
