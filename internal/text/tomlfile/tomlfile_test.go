package tomlfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/tomlfile"
)

type settings struct {
	tomlfile.Versioned
	Name string `toml:"name"`
}

func read(t *testing.T, text string) (s settings, err error) {
	path := filepath.Join(t.TempDir(), "a.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	err = tomlfile.Read(path, &s)
	return s, err
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "# a note\r\nversion = 1\r\nname = 'é'\r\n"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\uFEFF" + text, little, big, "name='é'"} {
		if s, err := read(t, saved); err != nil || s.Name != "é" {
			t.Errorf("%q: read %+v, %v", saved, s, err)
		}
	}
}

func TestFaultsNameTheFileAndTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nnmae = 'a'":              `a.toml:2: unknown setting "nmae"`,
		"[extra]\nname = 'a'":       `a.toml:1: unknown setting "extra"`,
		"\r\n\r\nname = 1":          "a.toml:3: the value has the wrong type",
		"name =\u00a0'a'":           "a.toml:1: the character U+00A0",
		"\nname = “a”":              "a.toml:2: the character U+201C",
		"version = 1\rname = 'a'":   "lone carriage return",
		"name = 'a'\nName = 'b'":    `"name" is set twice`,
		"[t]\nOn = 1\non = 2":       `"t.on" is set twice`,
		"name = 'a":                 "a.toml:1",
		"name = 'a'\nname = 'b'":    "already defined",
		"version = 2\nnew_rule = 1": "a.toml has version 2, and this Drawbridge reads version 1; upgrade Drawbridge",
		strings.Repeat("\n", 2<<20): "at most 1 MiB",
	} {
		if _, err := read(t, text); !fault.Is(err, fault.InvalidState) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestOnlyAMissingFileMeansTheDefaults(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("missing", filepath.Join(dir, "dangling")); err != nil {
		t.Fatal(err)
	}
	for name, fine := range map[string]bool{"missing": true, "dangling": false, ".": false} {
		s := settings{Name: "default"}
		if err := tomlfile.Read(filepath.Join(dir, name), &s); (err == nil) != fine || s.Name != "default" {
			t.Errorf("%s: read %+v, %v", name, s, err)
		}
	}
}
