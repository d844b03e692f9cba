//go:build unix

// Package pgtest gives a test a PostgreSQL cluster of its own, on a free port of the loopback address. Only tests import it.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Cluster has the database postgres, whose superuser is called weir.
type Cluster struct {
	// URL has no password, and PasswordFile holds it.
	URL, Password, PasswordFile string
	Port                        int

	t        testing.TB
	bin, dir string
	owner    *syscall.Credential // nil unless the test is root's
	server   *exec.Cmd
}

// New starts a cluster that is removed when the test ends. It skips the test if PostgreSQL is not installed.
func New(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, bin: findPrograms(t), Password: "p@ss:/?" + rand.Text()}
	var err error
	c.dir, err = os.MkdirTemp("", "weir-postgres") //nolint:usetesting // another user could not reach t.TempDir
	c.check(err)
	t.Cleanup(func() {
		c.Stop()
		c.check(os.RemoveAll(c.dir))
	})
	c.PasswordFile = filepath.Join(c.dir, "password")
	c.check(os.WriteFile(c.PasswordFile, []byte(c.Password+"\n"), 0o600))
	if os.Geteuid() == 0 {
		c.giveToNobody()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.check(err)
	c.Port = listener.Addr().(*net.TCPAddr).Port
	c.URL = fmt.Sprintf("postgres://weir@127.0.0.1:%d/postgres", c.Port)
	initdb := c.command("initdb", "--username=weir", "--pwfile="+c.PasswordFile, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	c.check(listener.Close())
	c.Start()
	return c
}

func findPrograms(t testing.TB) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 { // Debian keeps them off the PATH
		return filepath.Dir(found[len(found)-1])
	}
	path, err := exec.LookPath("initdb")
	if err != nil && os.Getenv("WEIR_TEST_REQUIRE") != "" {
		t.Fatal("PostgreSQL's initdb is missing, and WEIR_TEST_REQUIRE is set")
	} else if err != nil {
		t.Skip("needs PostgreSQL's server: apt-get install postgresql")
	}
	return filepath.Dir(path)
}

// giveToNobody is needed since PostgreSQL will not run as root.
func (c *Cluster) giveToNobody() {
	nobody, err := user.Lookup("nobody")
	c.check(err)
	uid, err := strconv.Atoi(nobody.Uid)
	c.check(err)
	gid, err := strconv.Atoi(nobody.Gid)
	c.check(err)
	c.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	c.check(os.Chown(c.dir, uid, gid))
	c.check(os.Chown(c.PasswordFile, uid, gid))
}

func (c *Cluster) check(err error) {
	if c.t.Helper(); err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, program), append(args, "-D", filepath.Join(c.dir, "data"))...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.dir, []string{"LC_ALL=C"}, &syscall.SysProcAttr{Credential: c.owner}
	return cmd
}

// Start waits until the server takes connections. Its defaults are odd ones, on which no client should depend.
func (c *Cluster) Start() {
	c.t.Helper()
	c.server = c.command("postgres", "-h", "127.0.0.1", "-p", strconv.Itoa(c.Port), "-k", "", "-F",
		"--shared_buffers=16MB", "--TimeZone=Asia/Kathmandu", "--DateStyle=German", "--extra_float_digits=-3")
	c.check(c.server.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		connection, err := c.connect()
		if err == nil {
			c.check(connection.Close(context.Background()))
			return
		} else if time.Now().After(deadline) {
			c.t.Fatalf("PostgreSQL does not start: %v", err)
		}
	}
}

// Stop ends every connection, and waits until the server has gone.
func (c *Cluster) Stop() {
	if c.t.Helper(); c.server != nil {
		c.check(c.server.Process.Signal(syscall.SIGINT))
		c.check(c.server.Wait())
		c.server = nil
	}
}

func (c *Cluster) connect() (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(c.URL + "?sslmode=disable")
	c.check(err)
	config.Password = c.Password
	return pgconn.ConnectConfig(context.Background(), config)
}

// Exec runs some statements, and returns the first value of the last, if it gives any.
func (c *Cluster) Exec(statements string) string {
	c.t.Helper()
	connection, err := c.connect()
	c.check(err)
	results, err := connection.Exec(context.Background(), statements).ReadAll()
	c.check(err)
	c.check(connection.Close(context.Background()))
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}
