package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// Missing is the error for committed files that are neither staged nor published.
type Missing struct {
	// Files are paths in the folder. There are none if the Commit no longer lists any.
	Files []string
	Rows  int64
}

func (m *Missing) Error() string {
	const most = 3
	if len(m.Files) == 0 {
		return "it is not the one that the query has been writing, or its " + ownDir + " has been removed"
	}
	text := strings.Join(m.Files[:min(len(m.Files), most)], ", ")
	if len(m.Files) > most {
		text += fmt.Sprintf(" and %d more", len(m.Files)-most)
	}
	return fmt.Sprintf("it lacks %s, with %d rows, which the query has committed", text, m.Rows)
}

func receiptOf(c *Commit) string { return "." + stem(c.Name) + ".published" }

// Published reports whether Publish has nothing to do.
func (f *Folder) Published(c *Commit) bool {
	done, _ := f.exists(f.own(receiptOf(c))) // Publish gives the error
	return done
}

// Publish makes a committed batch's files visible, unless that has been done. Two processes can do
// so at once. If some are Missing, it publishes the rest.
func (f *Folder) Publish(c *Commit) error {
	if err := c.check(); err != nil {
		return err
	}
	if done, err := f.exists(f.own(receiptOf(c))); err != nil {
		return err
	} else if done {
		return f.keepReceipt(c) // whoever made it may not have lived to make it durable
	}
	missing, err := f.renameAll(c)
	if err != nil {
		return err
	} else if len(missing.Files) > 0 || len(c.Rows) == 0 {
		return missing
	}
	return f.Acknowledge(c)
}

// renameAll does the renames in one go, so that a batch's files appear as nearly together as they can.
func (f *Folder) renameAll(c *Commit) (*Missing, error) {
	if err := f.makeSubfolders(c); err != nil {
		return nil, err
	}
	missing := new(Missing)
	var changed []string
	for _, subfolder := range c.subfolders() {
		found, err := f.rename(f.staged(c.Name, subfolder), path.Join(f.path, subfolder, c.Name))
		if err != nil {
			return nil, err
		} else if found {
			changed = append(changed, path.Join(f.path, subfolder))
		} else {
			missing.Files, missing.Rows = append(missing.Files, path.Join(subfolder, c.Name)), missing.Rows+c.Rows[subfolder]
		}
	}
	for _, dir := range changed {
		if err := f.syncIfThere(dir); err != nil {
			return nil, err
		}
	}
	return missing, nil
}

// makeSubfolders makes those of the files that are staged durable, before any file is moved into one.
func (f *Folder) makeSubfolders(c *Commit) error {
	for _, subfolder := range c.subfolders() {
		found, err := f.exists(f.staged(c.Name, subfolder))
		if found {
			err = f.disk.MkdirAll(path.Join(f.path, subfolder))
		}
		if err != nil {
			return err
		}
	}
	return f.syncIfThere(f.path)
}

// syncIfThere is for a directory that its owner is free to take away.
func (f *Folder) syncIfThere(dir string) error {
	if err := f.disk.SyncDir(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// rename looks in the order that a file moves, so that it cannot miss one that another process is publishing.
func (f *Folder) rename(staged, published string) (found bool, err error) {
	if err = f.disk.Rename(staged, published); err == nil {
		return true, nil
	}
	if waits, unknown := f.exists(staged); waits || unknown != nil {
		return false, err
	}
	return f.exists(published)
}

// Acknowledge records that nothing more is to be done about a Commit. Publish does so itself, unless files are Missing.
func (f *Folder) Acknowledge(c *Commit) error {
	file, err := f.disk.Create(f.own(receiptOf(c)))
	if err == nil {
		err = file.Close()
	}
	if err != nil {
		return goneIfMissing(err)
	}
	return f.keepReceipt(c)
}

func (f *Folder) keepReceipt(c *Commit) error {
	if err := f.disk.SyncDir(f.staging); err != nil {
		return goneIfMissing(err)
	}
	if f.receipt != "" && f.receipt != receiptOf(c) {
		_ = f.disk.Remove(f.own(f.receipt)) // failing that, a sweep does
	}
	f.receipt = receiptOf(c)
	return nil
}
