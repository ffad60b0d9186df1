package ui

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/acc/acc/runner/api"
)

func TestGuards(t *testing.T) {
	s := New(api.Client{Dir: api.Dir(t.TempDir())}, api.Submission{})
	const here = "127.0.0.1:8080"
	for _, test := range []struct {
		name, method, host, path, origin, body string
		status                                 int
		says                                   string
	}{
		{"the page", "GET", here, "/TOKEN/", "", "", 200, "<title>accrun"},
		{"through a tunnel", "GET", "localhost:9", "/TOKEN/main.js", "", "", 200, "import"},
		{"without its slash", "GET", "[::1]:9", "/TOKEN", "", "", 302, ""},
		{"a call", "POST", here, "/TOKEN/call/Survey", "http://" + here, "{}", 409, "no daemon"},
		{"no token", "GET", here, "/", "", "", 403, "token"},
		{"a call with no token", "POST", here, "/call/Survey", "", "{}", 403, "token"},
		{"a longer token", "GET", here, "/TOKENx/", "", "", 403, "token"},
		{"another port's page", "POST", here, "/TOKEN/call/Cancel", "http://127.0.0.1:8081", "{}", 403, "origin"},
		{"a sandboxed page", "POST", here, "/TOKEN/call/Cancel", "null", "{}", 403, "origin"},
		{"another site's name", "GET", "site.example:8080", "/TOKEN/", "", "", 403, "origin"},
		{"a call by GET", "GET", here, "/TOKEN/call/Cancel", "", "", 404, ""},
		{"a call that the page never makes", "POST", here, "/TOKEN/call/Token", "", "{}", 405, ""},
		{"a mistyped field", "POST", here, "/TOKEN/call/Cancel", "", `{"id": 1}`, 400, "unknown field"},
		{"a huge call", "POST", here, "/TOKEN/call/Start", "", strings.Repeat(" ", maxRequest+1), 400, "too large"},
		{"two commands", "POST", here, "/TOKEN/call/Start", "", `{"command": "a\nb"}`, 409, "one command"},
	} {
		request := httptest.NewRequest(test.method, strings.Replace(test.path, "TOKEN", s.token, 1), strings.NewReader(test.body))
		request.Host, request.Header = test.host, http.Header{"Origin": {test.origin}}
		response := httptest.NewRecorder()
		s.ServeHTTP(response, request)
		if body := response.Body.String(); response.Code != test.status || !strings.Contains(body, test.says) || test.status == 403 && strings.Contains(body, s.token) {
			t.Errorf("%s: got %d %.200q, want %d and %q", test.name, response.Code, body, test.status, test.says)
		}
	}
}

func TestListensOnlyOnLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "8080", ""} {
		if _, err := Listen(address); err == nil || !strings.Contains(err.Error(), "not a loopback address") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestPageNeedsNothingOutsideAndParsesNoText(t *testing.T) {
	forbidden := regexp.MustCompile(`https?://|innerHTML|outerHTML|insertAdjacentHTML|eval\(`)
	names, _ := fs.Glob(files, "page/*")
	for _, name := range names {
		content, _ := files.ReadFile(name)
		if found := forbidden.FindString(strings.ReplaceAll(string(content), `xmlns="http://`, "")); found != "" {
			t.Errorf("%s has %s", name, found)
		}
	}
}
