// Package trial gives an example a weir server of its own, and the few HTTP calls that it needs.
package trial

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// patience is how long an example may take.
const patience = 2 * time.Minute

// Main runs an example against `weir serve`, on free loopback ports and in a temporary folder.
func Main(example func(ctx context.Context, url string) error) {
	weir := flag.String("weir", "weir", "the weir binary")
	flag.Parse()
	log.SetFlags(0)
	if err := serve(*weir, example); err != nil {
		log.Fatal(err)
	}
}

var listening = regexp.MustCompile(`listening url=(\S+)`)

func serve(weir string, example func(ctx context.Context, url string) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	dir, err := os.MkdirTemp("", "weir-example-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	// With no config and no WEIR_ variables, it cannot reach a real cluster.
	config := filepath.Join(dir, "config.yaml")
	if err := os.WriteFile(config, nil, 0o600); err != nil {
		return err
	}
	server := exec.CommandContext(ctx, weir, "serve", "--config", config, "--state-dir", filepath.Join(dir, "state"), "--listen", "127.0.0.1:0", "--broker-listen", "127.0.0.1:0")
	server.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "WEIR_") })
	logged, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return err
	}
	defer func() {
		cancel()
		_ = server.Wait() // it has been killed, and nothing of it is kept
	}()
	said := ""
	for lines := bufio.NewScanner(logged); lines.Scan(); said += "\n" + lines.Text() {
		if url := listening.FindStringSubmatch(lines.Text()); url != nil {
			go func() { _, _ = io.Copy(io.Discard, logged) }()
			return example(ctx, url[1])
		}
	}
	return errors.New("weir serve did not start:" + said)
}

func call(ctx context.Context, method, url, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	} else if response.StatusCode >= 300 {
		answer, _ := io.ReadAll(response.Body)
		return nil, errors.Join(fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer), response.Body.Close())
	}
	return response.Body, nil
}

// Post sends SQL or events.
func Post(ctx context.Context, url, body string) error {
	answer, err := call(ctx, http.MethodPost, url, body)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, answer)
	return errors.Join(err, answer.Close())
}

// Follow reads a query's results as they are committed, until each returns false.
func Follow(ctx context.Context, url string, each func(row []byte) (more bool, err error)) error {
	events, err := call(ctx, http.MethodGet, url, "")
	if err != nil {
		return err
	}
	defer func() { _ = events.Close() }()
	lines, kind := bufio.NewScanner(events), ""
	for lines.Scan() {
		switch field, content, _ := strings.Cut(lines.Text(), ": "); {
		case field == "event":
			kind = content
		case field == "data" && kind == "error":
			return errors.New(content)
		case field == "data" && kind == "row":
			if more, err := each([]byte(content)); !more || err != nil {
				return err
			}
		}
	}
	return errors.Join(errors.New("the results ended early"), lines.Err())
}
