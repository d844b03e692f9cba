package state

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

var errInjected = errors.New("injected fault")

type fakeDisk struct {
	entries map[string][]byte
	// tears, if set, makes a third of the writes fail after any part of their changes.
	tears *rand.Rand
	// during runs inside each write, as a commit can.
	during  func()
	scanErr error
}

func (d *fakeDisk) Write(changes map[string][]byte) error {
	torn := d.tears != nil && d.tears.IntN(3) == 0
	if d.during != nil {
		d.during()
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if torn && d.tears.IntN(2) == 0 {
			continue
		}
		if d.entries[key] = changes[key]; changes[key] == nil {
			delete(d.entries, key)
		}
	}
	if torn {
		return errInjected
	}
	return nil
}

func (d *fakeDisk) Read(key []byte, use func([]byte) error) error { return use(d.entries[string(key)]) }

func (d *fakeDisk) Scan(visit func(key, value []byte) error) error {
	err := d.scanErr
	for key, value := range d.entries {
		if err == nil {
			err = visit([]byte(key), value)
		}
	}
	return err
}

func (d *fakeDisk) Clear() error {
	d.entries, d.scanErr = map[string][]byte{}, nil
	return nil
}

func (*fakeDisk) Close() error { return nil }

func contents(t *testing.T, scan func(func(key, value []byte) error) error) map[string]string {
	t.Helper()
	all := map[string]string{}
	if err := scan(func(key, value []byte) error {
		if _, twice := all[string(key)]; twice {
			return fmt.Errorf("%s is visited twice", key)
		}
		all[string(key)] = string(value)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return all
}

// recovered opens a store as the engine does, and replays the changelog from its mark.
func recovered(t *testing.T, disk Disk, log []Change) *Store {
	t.Helper()
	s, err := NewStore(disk)
	from := int64(0)
	if err == nil && s.Mark().Changelog == "" {
		err = s.Clear()
	} else if err == nil {
		from = s.Mark().Offsets[0]
	}
	if err != nil {
		t.Fatal(err)
	}
	s.Apply(log[from:], markAfter(log))
	return s
}

func markAfter(log []Change) Mark { return Mark{Changelog: "id", Offsets: []int64{int64(len(log))}} }

func TestReplayMendsTornCheckpoints(t *testing.T) {
	crashesAfterTear := 0
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		disk, model := &fakeDisk{entries: map[string][]byte{}, tears: r}, map[string]string{}
		var log []Change
		s := recovered(t, disk, log)
		commit := func() {
			from := len(log)
			for range r.IntN(4) {
				c := Change{Key: fmt.Append(nil, "entry ", r.IntN(8))}
				if delete(model, string(c.Key)); r.IntN(3) > 0 {
					c.Value = fmt.Append(nil, len(log))
					model[string(c.Key)] = string(c.Value)
				}
				log = append(log, c)
			}
			s.Apply(log[from:], markAfter(log))
		}
		disk.during = commit
		for step := range 40 {
			var err error
			if commit(); r.IntN(2) == 0 {
				err = s.Checkpoint()
			}
			if err != nil && !errors.Is(err, errInjected) {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if r.IntN(4) == 0 {
				if s = recovered(t, disk, log); err != nil {
					crashesAfterTear++
				}
			}
			if got := contents(t, s.Scan); !maps.Equal(got, model) {
				t.Fatalf("seed %d, step %d: got %v, want %v", seed, step, got, model)
			}
		}
	}
	if crashesAfterTear == 0 {
		t.Error("no crash followed a torn checkpoint")
	}
}

func TestDamagedCheckpointIsCleared(t *testing.T) {
	for name, disk := range map[string]*fakeDisk{
		"its mark":        {entries: map[string][]byte{"stale entry": {1}, markKey: []byte("nonsense")}},
		"its first entry": {entries: map[string][]byte{"stale entry": {1}}, scanErr: ErrDamaged},
	} {
		if s := recovered(t, disk, nil); !s.Empty() || len(disk.entries) > 0 {
			t.Errorf("with damage to %s, the disk keeps %q", name, disk.entries)
		}
	}
}

func TestNewerCheckpointIsRefused(t *testing.T) {
	if _, err := NewStore(&fakeDisk{entries: map[string][]byte{markKey: fromNewerWeir([]byte(markKey))}}); !errors.Is(err, ErrVersion) {
		t.Errorf("got %v", err)
	}
}
