package sql

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/value"
)

const (
	// TimeColumn is the column in which a folder's rows keep their event time.
	TimeColumn = "_time"
	// RollBytes of rows, before compression, close a batch to a folder.
	RollBytes = 128 << 20

	defaultRollInterval = 60000
	maxBatchSize        = 1000000000
	maxFolderBytes      = 1024
)

func setFolder(o *StreamOptions, text string) error {
	switch {
	case strings.TrimSpace(text) == "" || text == "-":
		return errors.New("it must name a folder")
	case len(text) > maxFolderBytes:
		return fmt.Errorf("it is longer than the limit of %d bytes", maxFolderBytes)
	case strings.Contains(text, "://"):
		return errors.New("it is a path on this machine, and not a URL; mount the store, or write a topic for Kafka Connect to copy")
	case strings.HasPrefix(text, "~"):
		return errors.New("only a shell knows what ~ stands for; write the path out")
	case strings.ContainsAny(text, "*?") || strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%q is not the path of one folder", text)
	}
	o.Folder = path.Clean(filepath.ToSlash(text))
	return nil
}

// checkFolder refuses the options that only a topic can have, and drops those that SET has given.
func (s *createStream) checkFolder(o *StreamOptions, places map[string]int) {
	if at, given := places["roll_interval"]; given && o.Folder == "" {
		fail(at, "A topic's batches close by SET max_delay.", "roll_interval is for a stream with a folder")
	}
	at, given := places["folder"]
	if !given {
		return
	} else if s.table {
		fail(at, "A TABLE reads files with file = 'PATH'.", "only a STREAM takes the folder option")
	}
	o.given = maps.Clone(o.given)
	for _, name := range []string{"topic", "partitions", "key", "key_format", "schema", "key_schema", "record_time", "history", "history_until"} {
		if at, given := places[name]; given {
			fail(at, "", "%s is for a topic, and a stream with a folder has none", name)
		}
		delete(o.given, name)
	}
	o.Partitions, o.Key, o.KeyFormat, o.StampEventTime = 0, nil, "", false
	if format := o.File.Format; format != "parquet" && format != "json" {
		if at, given := places["format"]; given {
			fail(at, "", "the format of a folder is 'parquet' or 'json'")
		}
		o.File = FileOptions{Format: "parquet"}
	}
	o.given["format"], o.Topic = o.File.Format, folderName(o.Folder)
}

var notInTopic = regexp.MustCompile(`[^a-zA-Z0-9_-]+`)

// folderName stands in for a topic's name: it links a folder's writers, and names their progress topic.
func folderName(folder string) string {
	const most = 60
	base := notInTopic.ReplaceAllString(path.Base(folder), "-")
	return fmt.Sprintf("folder.%s.%08x", base[:min(len(base), most)], crc32.ChecksumIEEE([]byte(folder)))
}

// Folder is the one that the query writes, or empty.
func (q *Query) Folder() string {
	if q.Target == nil {
		return ""
	}
	return q.Target.Options.Folder
}

// Folder is the one that the query writes, or empty.
func (m Meaning) Folder() string { return m["folder"] }

// Written is the target as lists show it: a topic, or a folder, which ends in a slash.
func (m Meaning) Written() string { return location(m.Target(), m.Folder()) }

// Written is as for a Meaning.
func (w Wait) Written() string { return location(w.Target, w.Folder) }

// Location is where the stream's rows are: a topic, a folder, which ends in a slash, or a database.
func (s *Stream) Location() string {
	if d := s.Options.Database; s.InDatabase() {
		return d.Table + " of " + d.URL.Address
	}
	return location(s.Options.Topic, s.Options.Folder)
}

// Locations are those of the query's sources.
func (q *Query) Locations() (all []string) {
	for _, s := range q.Sources {
		all = append(all, s.Location())
	}
	return slices.Compact(all)
}

func location(topic, folder string) string {
	if folder != "" {
		return strings.TrimSuffix(folder, "/") + "/"
	}
	return topic
}

// Destination is the target in a sentence: "topic counts", or "folder archive/counts".
func (m Meaning) Destination() string {
	if m.Folder() != "" {
		return "folder " + m.Folder()
	}
	return "topic " + m.Target()
}

// PartitionKey names the subfolders. Readers make a column of it, so it is no column's name.
func (s *Stream) PartitionKey() string {
	key := "date"
	for findField(s.Columns, key) >= 0 {
		key = "event_" + key
	}
	return key
}

// fitFolder puts the outputs in the order of the target's columns, and gives the query batches that make files of a good size.
// selected is the outputs under the names that the select list gave them.
func (c *compiler) fitFolder(q *Query, selected []Output, at int) {
	target := q.Target
	for i, o := range q.Outputs {
		if strings.EqualFold(o.Name, TimeColumn) && (o.Expr.Type != value.Timestamp || !slices.Contains(q.times, namedTime{Name: selected[i].Name})) {
			fail(at, "Give it another name with AS, or leave it out.", "a folder keeps each row's event time in %s, but the query gives that column something else", TimeColumn)
		}
	}
	slices.SortFunc(q.Outputs, func(a, b Output) int { return findField(target.Columns, a.Name) - findField(target.Columns, b.Name) })
	if q.Settings.Topology.Shared() {
		fail(at, "Leave topology out. To share the work, write a topic with this query, and copy that to the folder with another.",
			"topology = '%s' cannot write a folder: a server that takes over a shard could not find the files that its last owner had committed", q.Settings.Topology)
	}
	if _, given := c.defaults.given["batch_size"]; !given {
		q.Settings.BatchSize = maxBatchSize
	}
	q.Settings.MaxDelay = cmp.Or(target.Options.RollInterval, defaultRollInterval)
}

// checkFolders refuses what files cannot hold, and what they cannot feed. It needs to know which queries give changes.
func (c *compiler) checkFolders(q *Query) {
	for _, s := range q.Sources {
		if s.Options.Folder != "" && len(s.Writers) > 0 {
			fail(c.places[q], "Read it in a later run, or read what query "+s.Writers[0].Name+" reads.",
				"stream %s is a folder, whose files are read as they are at the start, so this query would miss the rows that the script writes there", s.Name)
		}
	}
	if q.Folder() == "" || !q.changes || q.Once {
		return
	}
	const why = "each of this query's rows replaces an earlier one, and the files of a folder cannot be changed"
	if last := q.Last(); last != nil && last.Window == nil {
		q.NeedsFiles = q.Place.Mistake("Give it a window, or write a topic. With no broker, and regular files for input, its final rows can be written.", "%s", why)
		return
	}
	fail(c.places[q], "Leave EMIT CHANGES out, archive the stream that the changes come from, or write a topic.", "%s", why)
}

func (x *explainer) folder() {
	q, o := x.query, &x.query.Target.Options
	zone, size := "UTC", ""
	if o.Times.Zone != nil {
		zone = o.Times.Zone.String()
	}
	if q.Settings.BatchSize != maxBatchSize {
		size = fmt.Sprintf(", %d records", q.Settings.BatchSize)
	}
	x.line("write", "%s files in %s%s=YYYY-MM-DD/, by event time in %s, which is kept in %s", o.File.Format, q.Target.Location(), q.Target.PartitionKey(), zone, TimeColumn)
	x.line("commit", "%s, after %s%s or %d MB of rows", ExactlyOnce, value.FormatDuration(q.Settings.MaxDelay), size, RollBytes>>20)
}
