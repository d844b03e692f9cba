package state

import (
	"cmp"
	"errors"
)

// Readers reads as one the directories of a query's shards, which have no entry in common but their marks.
type Readers struct {
	*Reader // the first, which refuses to be written
	all     []*Reader
}

// OpenReaders is OpenReader for one directory or more.
func OpenReaders(dirs []string) (*Readers, error) {
	r := new(Readers)
	for _, dir := range dirs {
		one, err := OpenReader(dir)
		if err != nil {
			return nil, errors.Join(err, r.Close())
		}
		r.Reader, r.all = cmp.Or(r.Reader, one), append(r.all, one)
	}
	return r, nil
}

// Damage is the first that any of them has.
func (r *Readers) Damage() (err error) {
	for _, one := range r.all {
		err = cmp.Or(err, one.Damage())
	}
	return err
}

// Read implements Disk.
func (r *Readers) Read(key []byte, use func(value []byte) error) error {
	for _, one := range r.all {
		if _, has := one.records[string(key)]; has {
			return one.Read(key, use)
		}
	}
	return r.Reader.Read(key, use)
}

// Scan implements Disk.
func (r *Readers) Scan(visit func(key, value []byte) error) error {
	for _, one := range r.all {
		if err := one.Scan(visit); err != nil {
			return err
		}
	}
	return nil
}

// Close implements Disk.
func (r *Readers) Close() (err error) {
	for _, one := range r.all {
		err = errors.Join(err, one.Close())
	}
	return err
}
