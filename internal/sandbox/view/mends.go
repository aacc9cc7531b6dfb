package view

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"drawbridge/internal/sys/filetree"
	"drawbridge/internal/text/diff"
)

// A copy that is not at the project's path has its own path put in the files by which
// tools find the project's code. Whatever leaves the copy gets the project's path back.

// pathHolders are patterns for the names of such files, apart from scripts and links.
var pathHolders = []string{
	"*.pth", "*.egg-link", "*editable*.py", "direct_url.json", "pyvenv.cfg", "activate", "activate.*",
	pnpmRecord, ".pnpm-workspace-state*.json", "CMakeCache.txt",
}

// pnpmRecord also names pnpm's store, and pnpm refuses to go on with another.
const pnpmRecord = ".modules.yaml"

func (c *copier) copyFile(source string, info fs.FileInfo, name string) error {
	named := strings.HasSuffix("/"+name, "/.git/config") || slices.ContainsFunc(pathHolders, func(pattern string) bool {
		matched, _ := path.Match(pattern, path.Base(name)) // the patterns are sound
		return matched
	})
	if !c.view.isElsewhere() || info.Size() > maxKeptFile || !named && info.Mode()&0o100 == 0 {
		return filetree.Copy(source, info, c.to, name)
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	mended := c.view.mend(content)
	if path.Base(name) == pnpmRecord {
		store := regexp.MustCompile(`(storeDir"?: "?).*(/store/v\d+)`)
		moved := strings.ReplaceAll(c.view.Layout().ToolHome("PNPM_HOME"), "$", "$$")
		mended = store.ReplaceAll(mended, []byte("${1}"+moved+"${2}"))
	}
	if bytes.Equal(mended, content) || !named && !bytes.HasPrefix(content, []byte("#!")) {
		return filetree.Copy(source, info, c.to, name)
	}
	return errors.Join(c.to.WriteFile(name, mended, 0o600), c.to.Chmod(name, info.Mode().Perm()),
		c.to.Chtimes(name, time.Time{}, info.ModTime()))
}

func (c *copier) copyLink(source, name string) error {
	target, err := os.Readlink(source)
	if err != nil {
		return err
	}
	return c.to.Symlink(string(c.view.mend([]byte(target))), name)
}

func (v *View) unmend(text []byte) []byte {
	if !v.isElsewhere() || diff.IsBinary(text) {
		return text
	}
	return bytes.ReplaceAll(text, []byte(v.inCopy()), []byte(v.Workspace().Top()))
}

// mend replaces the project's path wherever it stands whole, or begins a longer one.
func (v *View) mend(text []byte) []byte {
	if !v.isElsewhere() || diff.IsBinary(text) {
		return text
	}
	from, to := v.Workspace().Top(), v.inCopy()
	inName := func(r rune, size int) bool {
		return size > 0 && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r))
	}
	parts := bytes.Split(text, []byte(from))
	replaced := slices.Clone(parts[0])
	for i, after := range parts[1:] {
		if inName(utf8.DecodeLastRune(parts[i])) || inName(utf8.DecodeRune(after)) {
			replaced = append(replaced, from...)
		} else {
			replaced = append(replaced, to...)
		}
		replaced = append(replaced, after...)
	}
	return replaced
}

// forgetStaleMends has every file copied again if it was mended for another path, or not at all.
func (c copyLayer) forgetStaleMends(m *manifest) {
	mended := ""
	if c.isElsewhere() {
		mended = c.Workspace().Top()
	}
	if m.Mended == mended {
		return
	}
	m.Mended = mended
	for name, file := range m.Files {
		if !file.Source.Mode.IsDir() {
			m.Files[name] = copied{Copy: file.Copy}
		}
	}
}
