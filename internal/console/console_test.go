package console

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

func ask(method, target, etag string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	Handler().ServeHTTP(answer, request)
	return answer
}

var reference = regexp.MustCompile(`(?:src="|href="|from ')(\.[^"']+)`)

func TestEveryFileIsServedWithAllThatItNames(t *testing.T) {
	references := 0
	err := fs.WalkDir(static, "static", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		target := strings.TrimPrefix(name, "static")
		answer := ask(http.MethodGet, target, "")
		if header := answer.Header(); answer.Code != http.StatusOK || header.Get("Content-Type") == "" || header.Get("Content-Security-Policy") != policy {
			t.Errorf("%s: status %d, headers %v", target, answer.Code, header)
		}
		for _, match := range reference.FindAllStringSubmatch(answer.Body.String(), -1) {
			references++
			if code := ask(http.MethodGet, path.Join(path.Dir(target), match[1]), "").Code; code != http.StatusOK {
				t.Errorf("%s names %s, which gives %d", target, match[1], code)
			}
		}
		return nil
	})
	if err != nil || references == 0 {
		t.Fatalf("followed %d references: %v", references, err)
	}
}

func TestStatuses(t *testing.T) {
	etag := ask(http.MethodGet, "/", "").Header().Get("ETag")
	for _, c := range []struct {
		method, target, etag string
		want                 int
	}{
		{http.MethodGet, "/", "", http.StatusOK},
		{http.MethodHead, "/", "", http.StatusOK},
		{http.MethodGet, "/", etag, http.StatusNotModified},
		{http.MethodGet, "/js/main.js", etag, http.StatusOK},
		{http.MethodPost, "/", "", http.StatusMethodNotAllowed},
		{http.MethodGet, "/js", "", http.StatusNotFound},
		{http.MethodGet, "/js/", "", http.StatusNotFound},
		{http.MethodGet, "/../console.go", "", http.StatusNotFound},
		{http.MethodGet, "/package.json", "", http.StatusNotFound},
	} {
		if got := ask(c.method, c.target, c.etag).Code; got != c.want {
			t.Errorf("%s %s: got %d, want %d", c.method, c.target, got, c.want)
		}
	}
}
