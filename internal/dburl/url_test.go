package dburl

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAddressIsTheSameHoweverItIsSpelled(t *testing.T) {
	for want, spellings := range map[string][]string{
		"postgres://ann@db.example:5432/crm": {
			"postgres://ann@db.example/crm", "postgresql://ann@DB.example:5432/crm?sslmode=require", "postgres://%61nn@db.example:05432/c%72m",
			"postgres://bob@other:1/else?host=db.example&port=5432&user=ann&dbname=crm",
		},
		"postgres://ann@a:5432,b:6432/crm":     {"postgres://ann@a,b:6432/crm", "postgres://ann@/crm?host=a,b&port=5432,6432"},
		"postgres://[::1]:5432/crm":            {"postgres://[::1]/crm", "postgres://[::1]:5432/crm"},
		"postgres://a%40b@%2Frun%2FPg:5432/db": {"postgres://a@b@/db?host=/run/Pg", "postgres://a%40b@%2Frun%2FPg/db"},
	} {
		for _, text := range append(spellings, want) {
			if u, err := Parse(text); err != nil || u.Address != want {
				t.Errorf("%s is %s, %v; want %s", text, u, err, want)
			}
		}
	}
}

var withPasswords = []string{
	"postgres://ann:hunter2@db/crm", "postgresql://:hunter2@db", "postgres://ann%3Ahunter2@db/crm", "postgres://ann:hun/ter2@db/crm", "postgres://ann:1?hunter2@db/crm",
	"postgres://ann:hun@ter2@db/crm", "postgres://ann:hun#ter2@db/crm", "postgres://a@b:hunter2@db/crm", "postgres://ann@db/crm?password=hunter2",
	"postgres://ann@db/crm?sslmode=require&PassWord=hunter2", "postgres://ann@db/crm?%70assword=hunter2", "postgres://ann@db/crm?sslpassword=hunter2",
	"postgres://ann@db/crm?pwd=hunter2", "postgres://ann@db/crm?sslmode=require;password=hunter2", "postgres://ann@db/crm&password=hunter2",
	"postgres://ann@db/crm?password=hun&ter2", "host=db user=ann password=hunter2", "host=db password = hunter2",
	"jdbc:postgresql://db/crm?user=ann&password=hunter2", "POSTGRES://ann:hunter2@db/crm", "postgres://ann@db/crm?password%3Dhunter2",
}

func TestPasswordIsRefusedAndHiddenInAnySpelling(t *testing.T) {
	for _, text := range withPasswords {
		if _, err := Parse(text); !errors.Is(err, ErrPassword) {
			t.Errorf("%s gives %v", text, err)
		}
		line := "CREATE TABLE t WITH (url = '" + text + "', cache_ttl = '5s');"
		if shown := Redact(line); strings.Contains(shown, "hun") || strings.Contains(shown, "ter2") || !strings.HasSuffix(shown, "', cache_ttl = '5s');") {
			t.Errorf("%s is shown as %s", text, shown)
		}
	}
	for _, line := range []string{"WITH (password = 'hunter2')", "WITH ('password'='hun''ter2')", "url = 'host=db password=''hunter2'''"} {
		if shown := Redact(line); strings.Contains(shown, "hun") || strings.Contains(shown, "ter2") {
			t.Errorf("%s is shown as %s", line, shown)
		}
	}
	for _, line := range []string{"url = 'postgres://ann@db:5432/crm?password_file=/run/secret&passfile=x'", "not postgres://db:1/a, but postgres://ann@[::1]:2/b", "WHERE a.password = b.password AND n % 2 = 1", errForm.Error(), ErrPassword.Error()} {
		if shown := Redact(line); shown != line {
			t.Errorf("%s is shown as %s", line, shown)
		}
	}
}

func TestWhatIsNoURLIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "db:5432", "mysql://db/crm", "postgres://db:0/crm", "postgres://db:port/crm", "postgres://db:1:2/crm", "postgres://db/%zz", "postgres://db/a%00b",
		"postgres://db/crm?service=x", "postgres://db/crm?options=-c%20x", "postgres://a,b,c/crm?port=1,2", "postgres://db/crm\n", "postgres://db/" + strings.Repeat("x", maxBytes),
	} {
		if u, err := Parse(text); err == nil {
			t.Errorf("%q is taken as %s", text, u)
		}
	}
}

func TestOperatorsPasswordIsKeptApart(t *testing.T) {
	for _, text := range []string{"postgres://ann:hun%2Fter2@db/crm?options=-c%20a", "postgres://ann@db/crm?options=-c%20a&password=hun/ter2"} {
		u, err := ParseTrusted(text)
		if shown := fmt.Sprintf("%v %+v %s", u, u, u.Connection()); err != nil || u.Password() != "hun/ter2" || strings.Contains(shown, "ter2") || !strings.Contains(shown, "options=-c%20a") {
			t.Errorf("%s gives %q and %s, %v", text, u.Password(), shown, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range append(withPasswords, "postgres://ann@a,[::1]:6432/crm?sslmode=require") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if shown := Redact(text); utf8.ValidString(text) && utf8.RuneCountInString(shown) != utf8.RuneCountInString(text) {
			t.Fatalf("%q is shown as %q, which would move a caret", text, shown)
		}
		u, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := ParseTrusted(u.Connection()); u.Password() != "" || err == nil && again.Address != u.Address {
			t.Fatalf("%q has the address %s, but connects to %s with the password %q", text, u, again, u.Password())
		}
	})
}
