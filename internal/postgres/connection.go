// Package postgres looks rows up in a PostgreSQL table, by their keys. Keys are bound parameters, names
// are those that the database's catalog has, and every statement runs in a read-only transaction with a timeout.
package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir/weir/internal/dburl"
	"github.com/weir/weir/internal/lines"
)

const (
	connectTimeout   = 5 * time.Second
	statementTimeout = 10 * time.Second
	// answerTimeout is for a server that has gone without closing the connection.
	answerTimeout    = statementTimeout + 5*time.Second
	maxPasswordBytes = 4 << 10
)

// The states of errors that need telling apart.
const (
	timedOut      = "57014"
	wrongPassword = "28P01"
	badData       = "22" // a class
)

// ErrDown matches the error of a database that cannot answer now, and may later.
var ErrDown = errors.New("the database is down")

// failure is the driver's error, in one line.
type failure struct {
	text, state string
	down        bool
}

func (f *failure) Error() string        { return f.text }
func (f *failure) Is(target error) bool { return target == ErrDown && f.down }

func hasState(err error, prefix string) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && strings.HasPrefix(f.state, prefix)
}

// mismatches are the driver's words for a server that cannot be logged in to as the URL says. Those errors have no types.
var mismatches = []string{"x509:", "server refused TLS", "require_auth check failed", "channel binding required", "no GSSAPI provider"}

// classify takes an error to be passing unless the server, or its certificate, shows that it is not.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connections, rolled-back transactions, resources, locks, and shutdowns and timeouts.
		down := slices.ContainsFunc([]string{"08", "40", "53", "55P03", "57"}, func(class string) bool { return strings.HasPrefix(refusal.Code, class) })
		f := &failure{refusal.Message, refusal.Code, down}
		if f.state == wrongPassword {
			f.text += "; the password comes from password_file in the URL, PGPASSWORD, or the file PGPASSFILE or ~/.pgpass"
		}
		return f
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = errors.Unwrap(err)
	}
	text := err.Error()
	if text = text[strings.LastIndexByte(text, '\n')+1:]; errors.Is(err, context.DeadlineExceeded) { // it has a line for each try
		return &failure{"it does not answer", timedOut, true}
	}
	lasting := errors.As(err, new(*tls.CertificateVerificationError)) || slices.ContainsFunc(mismatches, func(words string) bool { return strings.Contains(text, words) })
	return &failure{text: text, down: !lasting}
}

// connection is for one goroutine.
type connection struct{ *pgconn.PgConn }

// connect reads the password each time, since it may have been changed.
func connect(ctx context.Context, url dburl.URL) (connection, error) {
	config, err := configure(url)
	if err != nil {
		return connection{}, err
	}
	c, err := pgconn.ConnectConfig(ctx, config)
	return connection{c}, classify(err)
}

// Check says what is wrong with a URL's parameters and files, without connecting.
func Check(url dburl.URL) error {
	_, err := configure(url)
	return err
}

func configure(url dburl.URL) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(url.Connection())
	if wrong, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		wrong.ConnString = url.Address
	}
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.Password = cmp.Or(url.Password(), config.Password)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "weir")
	config.RuntimeParams["client_encoding"] = "UTF8"
	if url.PasswordFile != "" {
		if config.Password, err = readPassword(url.PasswordFile); err != nil {
			return nil, fmt.Errorf("password_file: %w", err)
		}
	}
	return config, nil
}

func readPassword(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := lines.Text(file)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(io.LimitReader(text, maxPasswordBytes+1))
	password := strings.TrimSpace(string(content))
	if err == nil && (password == "" || len(content) > maxPasswordBytes || strings.ContainsAny(password, "\r\n\x00")) {
		err = fmt.Errorf("%s must hold the password alone, on one line of up to %d bytes", path, maxPasswordBytes)
	}
	return password, err
}

func (c connection) close() {
	if c.PgConn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = c.Close(ctx) // the socket is closed either way
	}
}

// settings last for one transaction, since a pooler such as PgBouncer keeps none for longer.
var settings = fmt.Sprintf(`SELECT pg_catalog.set_config(name, value, true) FROM (VALUES
	('transaction_read_only', 'on'), ('default_transaction_read_only', 'on'), ('statement_timeout', '%d'),
	('TimeZone', 'UTC'), ('DateStyle', 'ISO, YMD'), ('IntervalStyle', 'iso_8601'), ('extra_float_digits', '3'), ('bytea_output', 'hex')
) AS s(name, value)`, statementTimeout.Milliseconds())

// query runs a statement in one round trip. Arguments and values are text, and a row is valid only during the call.
func (c connection) query(ctx context.Context, statement string, arguments [][]byte, each func(row [][]byte)) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	batch := new(pgconn.Batch)
	batch.ExecParams(settings, nil, nil, nil, nil)
	batch.ExecParams(statement, arguments, nil, nil, nil)
	results := c.ExecBatch(ctx, batch)
	for first := true; results.NextResult(); first = false {
		rows := results.ResultReader()
		for rows.NextRow() {
			if !first {
				each(rows.Values())
			}
		}
		if _, err := rows.Close(); err != nil {
			return classify(cmp.Or(results.Close(), err))
		}
	}
	return classify(results.Close())
}

// texts is query for a few rows.
func (c connection) texts(ctx context.Context, statement string, arguments ...string) (rows [][]string, err error) {
	var bound [][]byte
	for _, a := range arguments {
		bound = append(bound, []byte(a))
	}
	err = c.query(ctx, statement, bound, func(values [][]byte) {
		row := make([]string, len(values))
		for i, v := range values {
			row[i] = string(v)
		}
		rows = append(rows, row)
	})
	return rows, err
}
