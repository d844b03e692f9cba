package security

import (
	"maps"
	"strings"
	"testing"
)

func TestJAAS(t *testing.T) {
	for text, password := range map[string]string{
		`a.M required username="u" password="p;=' q";`:                  "p;=' q",
		`a.M Required username='u' password='"$p"'`:                     `"$p"`,
		"a.M required\n\tusername = u // who\n/* how */ password=p-1 ;": "p-1",
		`'a.M required username="u" password="\\\"\t\101\477\q//";'`:    "\\\"\tA'7q//",
	} {
		if j, err := parseJAAS(text); err != nil || j.module != "M" || !maps.Equal(j.options, map[string]string{"username": "u", "password": password}) {
			t.Errorf("%s: got %q, %v", text, j, err)
		}
	}
}

func FuzzJAAS(f *testing.F) {
	f.Add(`M required a="b\1" /* c */ d=e; N`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseJAAS(text + "hunter2"); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error quotes the text: %v", err)
		}
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text)
		if j, err := parseJAAS(`M required password="` + quoted + `";`); err != nil || j.options["password"] != text {
			t.Errorf("got %q, %v", j, err)
		}
	})
}
