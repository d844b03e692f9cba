package properties

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

type keys = map[string]string

func write(t *testing.T, name, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

// tool runs an outside program, without which the test is skipped.
func tool(t *testing.T, name string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("WEIR_TEST_REQUIRE") == "" {
		t.Skipf("it needs %s", name)
	}
	var messages strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", name, args, err, out, &messages)
	}
	return string(out)
}

func TestForms(t *testing.T) {
	t.Chdir(t.TempDir())
	const pasted = "-----BEGIN X-----\nab==\n-----END X-----\n-----BEGIN X-----\ncd\n-----END X-----"
	for text, want := range map[string]keys{
		"# c\\\n! c\n a = b \nc:d\ne f\ng\n":              {"a": "b", "c": "d", "e": "f", "g": ""},
		"a=b \\\r\n   #c\\\\\rd=\\u00e9\\ud83d\\ude00\\:": {"a": `b #c\`, "d": "é😀:"},
		"\xef\xbb\xbfa=é":                                 {"a": "é"},
		"a=caf\xe9":                                       {"a": "café"},
		"\xff\xfea\x00=\x00b\x00":                         {"a": "b"},
		"sasl.password=a\\b\\\nsasl.mechanisms=PLAIN":     {"sasl.password": `a\b\`, "sasl.mechanism": "PLAIN"},
		"ssl.ca.location=C:\\users\\ca.pem":               {"ssl.ca.location": `C:\users\ca.pem`},
		`ssl.truststore.location = C:\users\trust.jks`:    {"ssl.truststore.location": `C:\users\trust.jks`},
		`ssl.truststore.location=C:\\users\\trust.jks`:    {"ssl.truststore.location": `C:\users\trust.jks`},
		"sasl.username=\\u0061\nsasl.jaas.config=x":       {"sasl.username": "a", "sasl.jaas.config": "x"},
		"ssl.ca.pem=" + pasted + "\nb=c":                  {"ssl.ca.pem": pasted, "b": "c"},
	} {
		if s, err := Read(write(t, "f", text)); err != nil || !maps.Equal(s.Map(), want) {
			t.Errorf("%q: got %q, %v", text, s.Map(), err)
		}
	}
	for text, want := range map[string]string{
		"a=b\nc=C:\\users":                  `f:2: \u needs`,
		"\nk=-----BEGIN KEY-----\nsecret\n": "f:2: the PEM text has no END",
		"\x30\x82\x00\x01\x02\x03":          "f: it is not text",
		strings.Repeat("#", maxFileBytes+1): "limit of 4 MB",
	} {
		if _, err := Read(write(t, "f", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPathsAreAlsoTriedFromTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"both", "d/both", "d/beside"} {
		write(t, name, "")
	}
	s, err := Read(write(t, "d/f", "a.location=both\nb.location=beside\nc.location=neither"))
	if want := (keys{"a.location": "both", "b.location": filepath.Join("d", "beside"), "c.location": "neither"}); err != nil || !maps.Equal(s.Map(), want) {
		t.Errorf("got %q, %v", s.Map(), err)
	}
}

const javaReader = `public class Reader { public static void main(String[] a) throws Exception {
	var hex = java.util.HexFormat.of();
	for (String line : java.nio.file.Files.readAllLines(java.nio.file.Path.of(a[0]))) {
		var p = new java.util.Properties();
		p.load(new java.io.ByteArrayInputStream(hex.parseHex(line)));
		for (String k : p.stringPropertyNames()) System.out.print(hex.formatHex(k.getBytes("UTF-8")) + "=" + hex.formatHex(p.getProperty(k).trim().getBytes("UTF-8")) + " ");
		System.out.println();
	}
}}`

func TestRandomFilesAreReadAsJavaReadsThem(t *testing.T) {
	t.Chdir(t.TempDir())
	random, parts := rand.New(rand.NewPCG(1, 2)), []string{"a", "b", "c", " ", "\t", "=", ":", "#", "!", `\`, `\\`, "\n", "\r\n", "\r", "\\\n", `\u0041`, `"`}
	var texts []string
	var input strings.Builder
	for range 3000 {
		text := "k"
		for range random.IntN(25) {
			text += parts[random.IntN(len(parts))]
		}
		texts = append(texts, text+"\nend=1")
		_, _ = fmt.Fprintf(&input, "%x\n", text+"\nend=1")
	}
	compared := 0
	for i, line := range strings.Split(strings.TrimSpace(tool(t, "java", write(t, "Reader.java", javaReader), write(t, "input", input.String()))), "\n") {
		want, trimmed := keys{}, false
		for _, pair := range strings.Fields(line) {
			var key, value string
			k, v, _ := strings.Cut(pair, "=")
			_, _ = fmt.Sscanf(k, "%x", &key) // it fails only for an empty one
			_, _ = fmt.Sscanf(v, "%x", &value)
			want[key], trimmed = value, trimmed || key != strings.TrimSpace(key)
		}
		if trimmed { // weir trims keys too
			continue
		}
		compared++
		if got, err := parse(texts[i], "f"); err != nil || !maps.Equal(got.Map(), want) {
			t.Fatalf("%q: got %q, %v; Java has %q", texts[i], got.Map(), err, want)
		}
	}
	if compared < 2000 {
		t.Errorf("only %d were compared", compared)
	}
}

func FuzzProperties(f *testing.F) {
	f.Add("a=b\\\n c\\u0041\nsasl.password=\\")
	f.Add("ssl.ca.pem=-----BEGIN A-----\nb\n-----END A-----\nacks=1")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parse(text, "f")
		if err != nil || strings.Contains(text, "${") { // a reference would read the machine's files
			return
		}
		used, _, err := s.Resolve()
		if err != nil {
			return
		}
		again, warnings, err := FromMap(used.Map()).Resolve()
		if err != nil || len(warnings) > 0 || !maps.Equal(again.Map(), used.Map()) {
			t.Errorf("resolved again, %q gives %q, %q, %v", used.Map(), again.Map(), warnings, err)
		}
	})
}
