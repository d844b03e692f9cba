package main

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// serve starts the command on a free port, and points the other commands at it and at its broker.
func serve(t *testing.T, flags ...string) (stop func() result) {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	listening, status := make(chan string, 1), make(chan int, 1)
	var once sync.Once
	stdout, stderr := new(output), &output{watch: func(text string) {
		if strings.Contains(text, "listening") {
			once.Do(func() { listening <- text })
		}
	}}
	t.Setenv("WEIR_BROKERS", "")
	go func() {
		status <- execute(ctx, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...), nil, stdout, stderr)
	}()
	stop = sync.OnceValue(func() result {
		interrupt()
		return result{<-status, stdout.text.String(), stderr.text.String()}
	})
	select {
	case log := <-listening:
		t.Setenv("WEIR_SERVER", regexp.MustCompile(`https?://[0-9.:]+`).FindString(log))
		t.Setenv("WEIR_BROKERS", regexp.MustCompile(`brokers"?[=:]"?(?:\w+://)?([0-9.:]+)`).FindStringSubmatch(log)[1])
	case code := <-status:
		t.Fatalf("serve ended with status %d: %s", code, &stderr.text)
	}
	t.Cleanup(func() { stop() })
	return stop
}

func eventually(t *testing.T, line, wanted string) result {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if r := command(t, line); strings.Contains(r.stdout, wanted) {
			return r
		} else if time.Now().After(deadline) {
			t.Fatalf("%s never printed %s: %+v", line, wanted, r)
		}
	}
}

func TestServeSubmitAndInspect(t *testing.T) {
	isolate(t, map[string]string{"q.sql": "SET idle = 'off';" + declared + "INSERT INTO t " + sums})
	const window = `"window_start":"2025-03-10T10:00:00.000Z"`
	stop := serve(t, "--log-format", "json")
	weir(t, events, "produce", "s").expect(t, 0, "", "")
	command(t, "submit q.sql -o table").expect(t, 0, "stream s: created\nquery t: created\n", "")
	live := eventually(t, "inspect t", `"sum_n":4`)
	if strings.Count(live.stdout, window) != 2 {
		t.Errorf("got %+v", live)
	}
	eventually(t, "status t", `"read":3`)
	r := stop()
	for line := range strings.Lines(r.stderr) {
		if !json.Valid([]byte(line)) {
			t.Errorf("%q is not JSON", line)
		}
	}
	r.expect(t, 0, "", "for trying and developing")

	command(t, "inspect t --state-dir weir-state").expect(t, 0, live.stdout, "had committed at")
	t.Setenv("WEIR_SERVER", "")
	t.Setenv("WEIR_STATE_DIR", "weir-state")
	command(t, "inspect t").expect(t, 0, live.stdout, "No server answers")

	serve(t)
	eventually(t, "inspect t", live.stdout)
	weir(t, "SELECT n FROM s WHERE n > 2;", "shell", "--until", "end").expect(t, 0, `{"n":3}`+"\n", "3 read")
}

func TestServeRefuses(t *testing.T) {
	isolate(t, map[string]string{"empty": "\n"})
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	for flags, message := range map[string]string{
		"--listen :0": "needs a token", "--listen 0.0.0.0:0": "needs a token", "--listen 7470": "HOST:PORT", "--token-file empty": "is empty",
		"--tls-cert empty": "or neither", "--tls-cert empty --tls-key empty": "PEM", "--log-format xml": "text or json",
		"--state-dir=": "is empty", "--files-dir none": "--files-dir",
		"--brokers " + defaultBroker + " --broker-listen :0": "does not start",
	} {
		command(t, "serve --listen 127.0.0.1:0 "+flags).expect(t, 2, "", message)
	}
	command(t, "serve --listen "+taken.Addr().String()).expect(t, 1, "", "level=ERROR")
	command(t, "serve --listen 127.0.0.1:0 --broker-listen "+taken.Addr().String()).expect(t, 1, "", "cannot start the embedded broker")

	replace(t, &defaultBroker, taken.Addr().String())
	serve(t)().expect(t, 0, "", "is taken, so give weir produce and weir tail --brokers 127.0.0.1:")
}

func TestServeWithTLSAndAToken(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // for its certificate
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	isolate(t, map[string]string{
		"token":    "s3cret\n",
		"cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})),
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
	stop := serve(t, "--token-file", "token", "--tls-cert", "cert.pem", "--tls-key", "key.pem", "--log-level", "debug")
	command(t, "list --tls-ca cert.pem").expect(t, 2, "", "needs a token")
	command(t, "list --tls-ca cert.pem --token-file token").expect(t, 0, "", "There are no queries")
	if r := stop(); r.status != 0 || strings.Contains(r.stderr, "s3cret") {
		t.Errorf("got %+v", r)
	}
}

func TestAnOpenAddressWithoutTLSGetsAWarning(t *testing.T) {
	isolate(t, nil)
	t.Setenv("WEIR_TOKEN", rand.Text())
	serve(t, "--listen", ":0")().expect(t, 0, "", "unencrypted")
	if r := serve(t)(); strings.Contains(r.stderr, "WARN") {
		t.Errorf("got %+v", r)
	}
}

func TestLogIsHarmless(t *testing.T) {
	for _, format := range []string{"text", "json"} {
		var text strings.Builder
		log := newLog(&text, format, "warn")
		log.Info("unseen")
		log.Warn("a\x1b\n\u009b\u202e", "b", "\x7f")
		if got := text.String(); strings.Count(got, "\n") != 1 || strings.ContainsAny(got, "\x1b\u009b\u202e\x7f") {
			t.Errorf("got %q", got)
		}
	}
}
