package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEmptyColumnsWideIntegersAndRules(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, c := range []struct{ file, query, want string }{
		{"a,b\n1,\n2,\n", "SELECT SUM(a), SUM(b), MAX(UPPER(b)) AS c FROM s", `{"sum_a":3,"sum_b":null,"c":null}`},
		{"a,b\n18446744073709551615,NA\n2,NA\n", "SELECT SUM(a), MAX(b) FROM s", `{"sum_a":18446744073709551617,"max_b":"NA"}`},
		{"| a | b |\n|---|:--:|\n| 9 | x |\n| 10 | y |\n", "SELECT MAX(a), COUNT(*) FROM s", `{"max_a":10,"count":2}`},
	} {
		if err := os.WriteFile(filepath.Join(home, "s.csv"), []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		weir(t, "", "run", "-e", c.query, "--input", "s=~/s.csv").expect(t, 0, c.want+"\n", "")
	}
}
