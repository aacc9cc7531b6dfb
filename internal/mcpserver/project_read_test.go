package mcpserver

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/proposal"
	"drawbridge/internal/testkit"
)

func (a *testAgent) read(arguments object) readResult {
	a.t.Helper()
	return dataOf[readResult](a.call("project_read", arguments))
}

func TestReadGivesLinesAndTheHashOfTheWholeFile(t *testing.T) {
	const three = "one\ntwo\nthree\n"
	for name, tc := range map[string]struct {
		file      string
		arguments object
		want      readResult
	}{
		"whole":            {three, object{}, readResult{Content: three, StartLine: 1, EndLine: 3, TotalLines: 3, LineEnding: "lf"}},
		"one line":         {three, object{"startLine": 2, "endLine": 2}, readResult{Content: "two\n", StartLine: 2, EndLine: 2, TotalLines: 3, LineEnding: "lf"}},
		"past the end":     {three, object{"startLine": 3, "endLine": 99}, readResult{Content: "three\n", StartLine: 3, EndLine: 3, TotalLines: 3, LineEnding: "lf"}},
		"no final newline": {"one\ntwo", object{"startLine": 2}, readResult{Content: "two", StartLine: 2, EndLine: 2, TotalLines: 2, LineEnding: "lf"}},
		"empty":            {"", object{}, readResult{StartLine: 1, LineEnding: "none"}},
		"from Windows":     {"\uFEFFé\r\nb\r\n", object{"endLine": 1}, readResult{Content: "é\r\n", StartLine: 1, EndLine: 1, TotalLines: 2, LineEnding: "crlf", BOM: true}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.arguments["path"] = "./a.txt"
			tc.want.Path, tc.want.Size, tc.want.SHA256 = "a.txt", len(tc.file), fmt.Sprintf("%x", sha256.Sum256([]byte(tc.file)))
			if got := (setup{}).on(t, files{"a.txt": tc.file}).read(tc.arguments); got != tc.want {
				t.Errorf("got  %+v\nwant %+v", got, tc.want)
			}
		})
	}
}

func TestReadRefuses(t *testing.T) {
	a := setup{}.on(t, files{
		"a.txt": "one\né\n", ".env.local": "TOKEN=" + token, ".env.example": "TOKEN=\n", "src/b.txt": "", "huge.txt": "",
		"logo.png": "\x89PNG\r\n\x1a\n\x00\x00", "latin1.txt": "caf\xe9\n", "utf16.txt": "\xff\xfea\x00\n\x00",
	})
	testkit.Must(t, os.Truncate(filepath.Join(a.dir, "huge.txt"), proposal.MaxReadSize+1))
	for _, tc := range []struct {
		arguments object
		code      fault.Code
		says      string
	}{
		{object{}, fault.InvalidInput, "path is missing"},
		{object{"path": "missing.txt"}, fault.InvalidInput, "does not exist"},
		{object{"path": ".env.local"}, fault.Sensitive, ".env.local"},
		{object{"path": "../a.txt"}, fault.AccessDenied, "../a.txt"},
		{object{"path": ".git/config"}, fault.AccessDenied, ".git"},
		{object{"path": "src"}, fault.AccessDenied, "folder"},
		{object{"path": "huge.txt"}, fault.Unavailable, "over the limit"},
		{object{"path": "logo.png"}, fault.InvalidInput, "binary"},
		{object{"path": "latin1.txt"}, fault.InvalidInput, "UTF-8"},
		{object{"path": "utf16.txt"}, fault.InvalidInput, "UTF-8"},
		{object{"path": "a.txt", "startLine": 0}, fault.InvalidInput, "from 1 to 2"},
		{object{"path": "a.txt", "startLine": 3}, fault.InvalidInput, "from 1 to 2"},
		{object{"path": "a.txt", "startLine": 2, "endLine": 1}, fault.InvalidInput, "endLine"},
		{object{"path": "a.txt", "maxChars": 5}, fault.InvalidInput, "maxChars"},
		{object{"path": "a.txt", "cursor": "5"}, fault.InvalidInput, "cursor"},
		{object{"path": "a.txt", "cursor": "99"}, fault.InvalidInput, "cursor"},
	} {
		a.call("project_read", tc.arguments).refused(tc.code, tc.says)
	}
	a.call("project_read", object{"path": ".env.example"}).succeeds()
}

func TestReadRedactsSecretsAndKeepsLineNumbers(t *testing.T) {
	const body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n"
	const pem = "-----BEGIN PRIVATE " + "KEY-----\n" + body + body + "-----END PRIVATE KEY-----\n"
	a := setup{}.on(t, files{"notes.txt": "use " + token + "\n" + pem + "last\n"})
	if r := a.read(object{"path": "notes.txt"}); !r.Redacted || strings.Contains(r.Content, token) || strings.Contains(r.Content, body) {
		t.Errorf("got %+v", r)
	}
	if r := a.read(object{"path": "notes.txt", "startLine": 6}); r.Content != "last\n" {
		t.Errorf("line 6 is %q", r.Content)
	}
}

func TestALongFileComesInPagesThatAddUpToIt(t *testing.T) {
	for name, text := range map[string]string{
		"many lines":         strings.Repeat("a \"quoted\" line\twith <tags>\r\n", 3000),
		"one line":           strings.Repeat("é€😀", 9000),
		"control characters": strings.Repeat("a\x1b\u2028", 9000),
	} {
		t.Run(name, func(t *testing.T) {
			a := setup{}.on(t, files{"a.txt": text})
			var whole strings.Builder
			for page := (readResult{Truncated: true}); page.Truncated; {
				r := a.call("project_read", object{"path": "a.txt", "cursor": page.NextCursor})
				if len(r.text) > 30_000 {
					t.Fatalf("a reply has %d bytes", len(r.text))
				}
				page = dataOf[readResult](r)
				if want := 1 + strings.Count(whole.String(), "\n"); page.StartLine != want {
					t.Errorf("a page starts at line %d, want %d", page.StartLine, want)
				}
				whole.WriteString(page.Content)
			}
			if whole.String() != text {
				t.Errorf("the pages add up to %d bytes that differ from the file's %d", whole.Len(), len(text))
			}
		})
	}
}

func TestTheLargestPageFitsInAReply(t *testing.T) {
	a := setup{}.on(t, files{"a.txt": strings.Repeat("\"quoted\"\n", 200_000)})
	if r := a.read(object{"path": "a.txt", "maxChars": maxChars}); !r.Truncated || len(r.Content) < maxChars/2 {
		t.Errorf("got %d bytes, truncated: %t", len(r.Content), r.Truncated)
	}
}
