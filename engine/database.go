package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/dburl"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/postgres"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// fetchGrace is how long a stop lets a query to a database go on, so that its rows can still be committed.
const fetchGrace = time.Second

// databaseOfTable starts the name of what a query waits for.
const databaseOfTable = "the database of table"

// databaseTable is a *postgres.Table.
type databaseTable interface {
	Open(ctx context.Context) (advice string, err error)
	Fetch(ctx context.Context, keys []*value.Column, rows []int32, found func(place int, row []byte)) (asked int, err error)
	Close()
}

// allowedDatabases are those that a server's operator has configured.
type allowedDatabases struct{ urls []dburl.URL }

func allowDatabases(urls []string) (*allowedDatabases, error) {
	allowed := new(allowedDatabases)
	for i, text := range urls {
		url, err := dburl.ParseTrusted(text)
		if err == nil {
			err = postgres.Check(url)
		}
		if err != nil {
			return nil, invalidf("--database number %d: %w", i+1, err)
		} else if _, err := allowed.find(url); err == nil {
			return nil, invalidf("--database: %s is given twice", url)
		}
		allowed.urls = append(allowed.urls, url)
	}
	return allowed, nil
}

// find gives the URL to connect by. A server takes only the address from SQL, and all else from its operator. Outside a server, a is nil.
func (a *allowedDatabases) find(written dburl.URL) (dburl.URL, error) {
	if a == nil {
		return written, nil
	}
	var addresses []string
	for _, url := range a.urls {
		if addresses = append(addresses, url.Address); url.Address == written.Address {
			return url, nil
		}
	}
	if len(addresses) == 0 {
		return dburl.URL{}, fmt.Errorf("the server connects to no database, since it was not started with --database %s", written)
	}
	return dburl.URL{}, fmt.Errorf("the server was not started with --database %s, and connects only to %s", written, strings.Join(addresses, " and "))
}

// withDatabases tells the compiler which tables have files in their place, and which databases it may name.
func (r *run) withDatabases(env *sql.Env) {
	env.StandsIn = func(s *sql.Stream) bool {
		_, found := r.inputName(s, nil)
		return found
	}
	env.CheckDatabase = func(s *sql.Stream) error {
		_, err := r.databases.find(s.Options.Database.URL)
		return err
	}
	env.Describe = func(*sql.Stream) ([]value.Field, []string, error) { return nil, nil, errNeedsRecords }
}

// aboutDatabase says whose error it is, and makes an outage of one that may pass.
func aboutDatabase(s *sql.Stream, err error) error {
	url := s.Options.Database.URL
	if errors.Is(err, postgres.ErrDown) {
		return &pipeline.Outage{Service: fmt.Sprintf("%s %s (%s)", databaseOfTable, s.Name, url), Cause: err}
	} else if err != nil {
		return fmt.Errorf("table %s, in %s: %w", s.Name, url, err)
	}
	return nil
}

// describe is sql.Env.Describe.
func (in *inference) describe(ctx context.Context, s *sql.Stream) (columns []value.Field, key []string, err error) {
	url, err := in.databases.find(s.Options.Database.URL)
	if err != nil {
		return nil, nil, err
	}
	for since, said := time.Now(), false; ; said = true {
		columns, key, err = postgres.Describe(ctx, url, s.Options.Database.Table)
		switch err = aboutDatabase(s, err); {
		case ctx.Err() != nil:
			return nil, nil, in.failed(ctx.Err())
		case !errors.Is(err, postgres.ErrDown):
			return columns, key, err
		case !in.patient && in.Until == "": // it is only being explained or submitted
			return nil, nil, in.failed(fmt.Errorf("cannot find the columns and the key in %w", err))
		case !said:
			in.notice("waiting for " + err.Error())
		}
		pause(ctx, since)
	}
}

func (r *run) newDatabaseTable(s *sql.Source) (databaseTable, error) {
	url, err := r.databases.find(s.Options.Database.URL)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", s.Name, err)
	}
	config := postgres.Config{URL: url, Table: s.Options.Database.Table, Columns: s.Columns, Key: s.PrimaryKey, Times: s.Options.Times}
	for _, read := range s.Reads {
		config.Used = append(config.Used, read.Path[0].Name)
	}
	if r.test.database != nil {
		return r.test.database(config), nil
	}
	return postgres.NewTable(config), nil
}

// checkDatabases refuses queries whose tables are not as they are declared. It cannot tell of a database that is down, and returns those outages.
func (r *run) checkDatabases(ctx context.Context, queries []*sql.Query) (outages []error, err error) {
	down := map[string]bool{}
	for _, q := range queries {
		for _, s := range q.Databases {
			address := s.Options.Database.URL.Address
			if down[address] {
				continue
			}
			table, err := r.newDatabaseTable(s)
			if err != nil {
				return nil, invalid{err}
			}
			_, err = table.Open(ctx)
			table.Close()
			switch err = aboutDatabase(s.Stream, err); {
			case ctx.Err() != nil:
				return nil, ctx.Err()
			case errors.Is(err, postgres.ErrDown):
				outages, down[address] = append(outages, err), true
			case err != nil:
				return nil, invalid{err}
			}
		}
	}
	return outages, nil
}

// checkDatabases looks only at the queries that change, so that a script can be submitted again whatever has become of a database.
func (s *submission) checkDatabases() error {
	changed := slices.DeleteFunc(slices.Clone(s.script.Queries), func(q *sql.Query) bool { return !slices.Contains(s.changed, q.Name) })
	outages, err := s.run.checkDatabases(s.ctx, changed)
	for _, outage := range outages {
		s.warn("its queries will wait for %v", outage)
	}
	for _, table := range s.script.Declarations {
		if table.Options.Database.URL.Tuned {
			s.warn("table %s: the server connects with the parameters of its own --database, and not with those of the url", table.Name)
		}
	}
	return err
}

// sessionDatabases is a session's pipeline.Databases.
type sessionDatabases struct {
	task *task
	// stopped is the session's context, and abandoned ends fetchGrace after it.
	stopped, abandoned context.Context
	tables             map[*sql.Source]databaseTable
}

// openDatabases waits for those of the query. Its first result must be called, even after an error.
func (s *session) openDatabases(ctx context.Context) (closeAll func(), err error) {
	if len(s.query.Databases) == 0 {
		return func() {}, nil
	}
	abandoned, abandon := context.WithCancel(context.WithoutCancel(ctx))
	disarm := context.AfterFunc(ctx, func() {
		kafka.Sleep(abandoned, fetchGrace)
		abandon()
	})
	d := &sessionDatabases{s.task, ctx, abandoned, map[*sql.Source]databaseTable{}}
	s.pipe.Databases, closeAll = d, func() {
		disarm()
		abandon()
		for _, table := range d.tables {
			table.Close()
		}
	}
	for _, source := range s.query.Databases {
		table, err := s.run.newDatabaseTable(source)
		if err != nil {
			return closeAll, err
		}
		d.tables[source] = table
		err = d.Outlast(func() error {
			advice, err := table.Open(abandoned)
			if advice != "" && err == nil {
				s.noticeOnce("table "+strings.ReplaceAll(source.Name, "%", "%%")+": %s", advice)
			}
			return aboutDatabase(source.Stream, err)
		})
		if err != nil {
			return closeAll, err
		}
	}
	return closeAll, nil
}

func (d *sessionDatabases) Fetch(table *sql.Source, keys []*value.Column, rows []int32, found func(int, []byte)) (int, error) {
	asked, err := d.tables[table].Fetch(d.abandoned, keys, rows, found)
	return asked, aboutDatabase(table.Stream, err)
}

func (d *sessionDatabases) Outlast(try func() error) error {
	return d.task.outlast(d.stopped, try, nil)
}
