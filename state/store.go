package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Disk is where checkpoints go. A Write that fails or is cut short may apply any part of its changes.
type Disk interface {
	// Write makes the changes durable. A nil value deletes its key.
	Write(changes map[string][]byte) error
	// Read lends an entry's value to use. It may run beside a Write of other entries, and beside itself.
	Read(key []byte, use func(value []byte) error) error
	// Scan visits every entry, but may leave out the values of spilled blocks. The bytes are valid only during the call.
	Scan(visit func(key, value []byte) error) error
	Clear() error
	Close() error
}

// Mark says which changelog a checkpoint reflects, and how much of it.
type Mark struct {
	Changelog string  `json:"changelog"` // the topic's id
	Offsets   []int64 `json:"offsets"`   // where replay starts, by partition
	Time      int64   `json:"time"`      // when that was so, in milliseconds
	// Torn means that a later checkpoint was begun and not finished, so that some entries are newer than the mark.
	Torn bool `json:"torn,omitempty"`
}

// markKey is shorter than any record's key.
const markKey = "mark"

// Store is a query's committed state: a checkpoint on disk, and the changes since in memory.
// Checkpoint, Apply, Lend, Waiting and the reading of blocks may run beside one another; nothing else may.
type Store struct {
	disk    Disk
	damage  error // so onDisk may lack some of what is there
	written Mark  // on the disk
	// checkpointing lets one checkpoint be written at a time.
	checkpointing sync.Mutex

	mu      sync.Mutex
	mark    Mark
	pending map[string][]byte
	size    int
	onDisk  map[string]bool // or perhaps so, after a failed write
	fresh   bool            // the mark has changed since the last checkpoint
	// lent are blocks that are not committed yet, and writing the changes of the checkpoint under way.
	lent, writing         map[string][]byte
	lentSize, writingSize int
}

// NewStore reads the checkpoint's mark. Without a sound one, Mark is zero and the caller must Clear.
func NewStore(disk Disk) (*Store, error) {
	s := &Store{disk: disk, pending: map[string][]byte{}, lent: map[string][]byte{}, onDisk: map[string]bool{}}
	err := disk.Scan(func(key, value []byte) error {
		if string(key) == string(flushKey) {
			return nil
		} else if string(key) != markKey {
			s.onDisk[string(key)] = true
			return nil
		}
		payload, err := Unseal(key, value)
		if err == nil && json.Unmarshal(payload, &s.mark) != nil {
			return ErrDamaged
		}
		return err
	})
	if errors.Is(err, ErrDamaged) {
		s.mark, s.damage, err = Mark{}, err, nil
	}
	s.written = s.mark
	return s, err
}

// Mark is where the store has got to.
func (s *Store) Mark() Mark { return s.mark }

// Empty reports whether the store holds no entries.
func (s *Store) Empty() bool { return s.damage == nil && len(s.onDisk)+len(s.pending) == 0 }

// Damage is why the mark could not be read, if there is such a cause.
func (s *Store) Damage() error { return s.damage }

// Clear forgets everything.
func (s *Store) Clear() error {
	if s.damage != nil || s.mark.Changelog != "" || len(s.onDisk) > 0 {
		if err := s.disk.Clear(); err != nil {
			return err
		}
	}
	clear(s.pending)
	clear(s.onDisk)
	s.mark, s.written, s.size, s.fresh, s.damage = Mark{}, Mark{}, 0, false, nil
	return nil
}

// Apply takes committed changes, and keeps their bytes. It returns how many await a checkpoint.
func (s *Store) Apply(changes []Change, mark Mark) (pendingBytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range changes {
		if lent := s.lent[string(c.Key)]; lent != nil && c.Value != nil {
			delete(s.lent, string(c.Key))
			s.lentSize -= len(lent)
		}
		s.size += len(c.Value) - len(s.pending[string(c.Key)])
		if c.Value == nil && !s.onDisk[string(c.Key)] {
			delete(s.pending, string(c.Key)) // it came and went between checkpoints
		} else {
			s.pending[string(c.Key)] = c.Value
		}
	}
	mark.Offsets, mark.Torn = slices.Clone(mark.Offsets), false
	s.mark, s.fresh = mark, true
	return s.size
}

// Waiting is the size of the changes that the store holds in memory.
func (s *Store) Waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lentSize + s.size + s.writingSize
}

// Fresh reports whether a checkpoint would have anything to write.
func (s *Store) Fresh() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fresh
}

// Checkpoint writes the changes, and then the mark. If it is torn, replay from the old mark mends it.
// After a failure the changes stay in memory for the next try.
func (s *Store) Checkpoint() error {
	s.checkpointing.Lock()
	defer s.checkpointing.Unlock()
	s.mu.Lock()
	if !s.fresh {
		s.mu.Unlock()
		return nil
	}
	changes, mark := s.pending, s.mark
	s.writing, s.writingSize = changes, s.size
	s.pending, s.size, s.fresh = map[string][]byte{}, 0, false
	for key := range changes {
		s.onDisk[key] = true
	}
	s.mu.Unlock()

	err := s.write(changes, mark)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writing, s.writingSize = nil, 0; err != nil {
		maps.Copy(changes, s.pending)
		s.pending, s.size, s.fresh = changes, 0, true
		for _, value := range changes {
			s.size += len(value)
		}
		return fmt.Errorf("writing a checkpoint: %w", err)
	}
	for key, value := range changes {
		if value == nil {
			delete(s.onDisk, key)
		}
	}
	return nil
}

func (s *Store) write(changes map[string][]byte, mark Mark) error {
	// Recovery does not need this, but whoever reads the directory without the changelog does.
	if torn := s.written; torn.Changelog != "" && !torn.Torn && len(changes) > 0 {
		torn.Torn = true
		if err := s.writeMark(torn); err != nil {
			return err
		}
	}
	if err := s.disk.Write(changes); err != nil {
		return err
	}
	return s.writeMark(mark)
}

func (s *Store) writeMark(mark Mark) error {
	payload, err := json.Marshal(mark)
	if err == nil {
		err = s.disk.Write(map[string][]byte{markKey: Seal([]byte(markKey), payload)})
	}
	// After a failure either mark may be there, and the newer is no less true.
	s.written = mark
	s.written.Torn = mark.Torn && err == nil
	return err
}

// Scan visits every committed record but the spilled blocks, in no particular order.
func (s *Store) Scan(visit func(key, value []byte) error) error {
	err := s.disk.Scan(func(key, value []byte) error {
		if _, replaced := s.pending[string(key)]; replaced || string(key) == markKey || string(key) == string(flushKey) || isBlock(key) {
			return nil
		}
		return visit(key, value)
	})
	for key, value := range s.pending {
		if err == nil && value != nil && !isBlock([]byte(key)) {
			err = visit([]byte(key), value)
		}
	}
	return err
}
