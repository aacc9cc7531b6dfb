package ignore_test

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"drawbridge/internal/sys/ignore"
	"drawbridge/internal/testkit"
)

func rulesOf(t *testing.T, top string) *ignore.Rules {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	return ignore.New(ignore.Base(t.Context(), top, filepath.Join(top, ".git")), func(name string) (io.ReadCloser, error) {
		return os.Open(filepath.Join(top, name))
	})
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func agreeWithGit(t *testing.T, top string, names []string, describe func(name string) string) {
	t.Helper()
	rules := rulesOf(t, top)
	args := []string{"-c", "core.quotePath=false", "check-ignore", "--no-index", "--"}
	ignored := map[string]bool{}
	for line := range strings.Lines(testkit.Git(t, top, append(args, names...)...)) {
		line = strings.TrimSuffix(line, "\n")
		if plain, err := strconv.Unquote(line); err == nil {
			line = plain
		}
		ignored[line] = true
	}
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(top, name))
		if got := rules.Ignored(name, err == nil && info.IsDir()); got != ignored[name] {
			t.Errorf("%s: ignored is %v, and git says %v", describe(name), got, ignored[name])
		}
	}
}

func TestPatternsMeanWhatTheyMeanToGit(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the names are not all valid there")
	}
	texts := []string{
		"a", "/a", "a/", "d", "d/", "/d/", "d/a", "d/*", "d/**", "d/**/", "d/***", "**/a", "**/e/a", "d/**/a", "*/a", "**", "**/", "/**", "*", "/",
		"*.log", "*.log\n!x.log", "!x.log\n*.log", "d/\n!d/a", "d/*\n!d/e", "*\n!*/\n!a", "x**g", "d/**a", "?", "??", "?.log",
		"[ab]", "[!a]", "[^a]", "[a-c]", "[c-a]", "[a-]", "[]a]", "[!]]", "[a", `[\]]`, "[[:digit:]]", "[[:upper:][:punct:]]", "[![:alpha:]]", "[[:no:]]", "[{]",
		"{a,b}", "{a,*}", `\{a,b\}`, "#a", `\#a`, `\!a`, "a  ", `a\ `, `a\\ `, `a\`, " a", "a\r\nb\r\n", "\uFEFFa", "é", "A", "./a", "d//a",
		"d/[^/]*", "[a/b]", "d[/]a", "[a/b", `d\/a`, `\/a`, `d\/`, `**\/a`, `d\/**/a`, `d/**\/a`, `d\\/a`,
		strings.Repeat("*a", 12) + "*b",
	}
	names := []string{
		"a", "b", "c", "A", "1", "-", "]", "{", "[a", "é", "a ", " a", `a\`, "#a", "!a", "{a,b}", "x.log", "y.log",
		"d", "d/a", "d/ba", "d/x.log", "d/e", "d/e/a", "d/e/d", "f/d/a", strings.Repeat("a", 16),
	}
	top := testkit.Repo(t, nil)
	var all []string
	for i, text := range texts {
		dir := strconv.Itoa(i)
		write(t, filepath.Join(top, dir, ignore.FileName), text)
		write(t, filepath.Join(top, dir, "d/e/a"), "")
		for _, name := range names {
			all = append(all, dir+"/"+name)
		}
	}
	agreeWithGit(t, top, all, func(name string) string {
		dir, rest, _ := strings.Cut(name, "/")
		i, _ := strconv.Atoi(dir)
		return strconv.Quote(rest) + " under " + strconv.Quote(texts[i])
	})
}

func TestNearerRulesWin(t *testing.T) {
	top := testkit.Repo(t, map[string]string{
		".gitignore": "*.log\n!*.keep\nout/\n", "sub/.gitignore": "!*.log\n/own\n", "out/.gitignore": "!*\n",
	})
	users := filepath.Join(t.TempDir(), "ignore")
	write(t, users, "*.swp\n*.bak")
	testkit.Git(t, top, "config", "core.excludesFile", users)
	write(t, filepath.Join(top, ".git/info/exclude"), "\uFEFF*.tmp\n*.keep\n!*.bak\n")
	names := strings.Fields("a.log a.keep a.tmp a.swp a.bak own out/a")
	for _, name := range slices.Clone(names) {
		names = append(names, "sub/"+name)
	}
	agreeWithGit(t, top, names, strconv.Quote)
}

// Git before 2.52 let these stars span folders, against its own documentation.
func TestStarsAfterANameStayInItsFolder(t *testing.T) {
	rules := rulesOf(t, testkit.Repo(t, map[string]string{ignore.FileName: "d**/a\n"}))
	for name, want := range map[string]bool{"d/a": true, "de/a": true, "da": false, "d/e/a": false} {
		if got := rules.Ignored(name, false); got != want {
			t.Errorf("%s: ignored is %v, want %v", name, got, want)
		}
	}
}
