package blob_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/sys/blob"
)

func TestPacks(t *testing.T) {
	version1, err := os.ReadFile("testdata/pack-v1.zip")
	if err != nil {
		t.Fatal(err)
	}
	for want, data := range map[string][]byte{
		"old\n":                 version1,
		"upgrade Drawbridge":    bytes.Replace(version1, []byte("pack-v1"), []byte("pack-v2"), 1),
		"not a Drawbridge pack": bytes.Replace(version1, []byte("pack-v1"), []byte("archive"), 1),
		"checksum":              bytes.Replace(version1, []byte("old\n"), []byte("odd\n"), 1),
		"not a valid zip":       version1[:len(version1)/2],
	} {
		path := filepath.Join(t.TempDir(), "pack.zip")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		var got []byte
		pack, err := blob.OpenPack(path)
		if err == nil {
			got, err = blob.Read(pack, blob.Hash([]byte("old\n")))
			pack.Close()
		}
		if string(got) != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestContentUnderTheWrongHashIsNeverPacked(t *testing.T) {
	set := blob.Set{}
	set[blob.Hash([]byte("reviewed"))] = set[set.Add([]byte("other"))]
	path := filepath.Join(t.TempDir(), "pack.zip")
	if err := blob.WritePack(path, set); !errors.Is(err, blob.ErrMismatch) {
		t.Errorf("got %v", err)
	}
	if _, err := blob.OpenPack(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("opening it: %v", err)
	}
}
