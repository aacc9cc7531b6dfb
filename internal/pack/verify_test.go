package pack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
)

func zipped(t testing.TB, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&out, gzip.NoCompression)
	testkit.Must(t, err)
	_, err = zipper.Write(data)
	testkit.Must(t, err)
	testkit.Must(t, zipper.Close())
	return out.Bytes()
}

// tarred writes headers alone, so one that claims content comes last.
func tarred(t testing.TB, headers ...tar.Header) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, header := range headers {
		testkit.Must(t, archive.WriteHeader(&header))
	}
	return append(out.Bytes(), make([]byte, 1024)...)
}

func unsafeArchives(t testing.TB) map[string][][]byte {
	named := func(names ...string) []byte {
		var headers []tar.Header
		for _, name := range names {
			headers = append(headers, tar.Header{Name: name})
		}
		return tarred(t, headers...)
	}
	special := func(kind byte) []byte { return tarred(t, tar.Header{Name: "a", Typeflag: kind, Linkname: "b"}) }
	return map[string][][]byte{
		"not a plain path": {named("../a"), named("/a"), named("a/../../b"), named("a//b"), named("../")},
		"backslash":        {named(`..\a`), named("C:a"), named("a\nb")},
		"Windows drops":    {named(".. /a"), named("a.")},
		"inside .git":      {named(".GIT/config")},
		"longer than":      {named(strings.Repeat("a/", 128) + "a")},
		"duplicate":        {named("a", "./a"), named("a", "A"), named("\u00e9", "e\u0301"), named("a", "a/b"), named("a/b", "a")},
		"is a link":        {special(tar.TypeSymlink), special(tar.TypeLink)},
		"not a regular":    {special(tar.TypeFifo), special(tar.TypeChar)},
		"set-id":           {tarred(t, tar.Header{Name: "a", Mode: 0o4755})},
		"larger than":      {tarred(t, tar.Header{Name: "a", Size: maxFile + 1})},
		"damaged":          {tarred(t, tar.Header{Name: "a", Size: 5000})},
		"after its end":    {slices.Concat(named("a"), named("b"))},
	}
}

func TestUnsafeArchivesAreRefused(t *testing.T) {
	for want, archives := range unsafeArchives(t) {
		for _, data := range archives {
			_, err := readArchive(zipped(t, data))
			wantError(t, err, want)
		}
	}
}

func TestAPackagesTotalsAreLimited(t *testing.T) {
	for size, want := range map[int64]string{0: "more than 10000 files", maxFile: "more than 256 MiB"} {
		var c census
		var err error
		for i := 0; i <= maxFiles && err == nil; i++ {
			err = c.admit(fmt.Sprint(i), size, false)
		}
		wantError(t, err, want)
	}
}

func TestAnArchiveOfTarsOwnMakingIsRead(t *testing.T) {
	entries, err := readArchive(zipped(t, tarred(t, tar.Header{Name: "./"}, tar.Header{Name: "./a/"}, tar.Header{Name: "./a/b", Mode: 0o755})))
	if want := []entry{{"a/b", 0, blob.Hash(nil), "0755"}}; err != nil || !slices.Equal(entries, want) {
		t.Errorf("got %v, %v; want %v", entries, err, want)
	}
}

func TestAManifestThatMisdescribesItsArchivesIsRefused(t *testing.T) {
	dir := sample(t, nil)
	report, err := Build(t.Context(), dir, "")
	testkit.Must(t, err)
	original := read(t, dir, report.Manifest)
	for want, spoil := range map[string]func(*manifest, *archive){
		"beside the manifest":  func(_ *manifest, a *archive) { a.Name = "../" + a.Name },
		"it is missing":        func(_ *manifest, a *archive) { a.Name = "gone.tar.gz" },
		"the manifest says":    func(_ *manifest, a *archive) { a.Size++ },
		"its SHA-256":          func(_ *manifest, a *archive) { a.SHA256 = blob.Hash(nil) },
		"tree digest":          func(_ *manifest, a *archive) { slices.Reverse(a.Files) },
		"which is not listed":  func(_ *manifest, a *archive) { a.Files = a.Files[1:] },
		"or is listed twice":   func(_ *manifest, a *archive) { a.Files = append(a.Files, a.Files[0]) },
		"mode that are listed": func(_ *manifest, a *archive) { a.Files[0].Mode = "0755" },
		"immutable_url":        func(_ *manifest, a *archive) { a.URL = "https://example.invalid/a" },
		"or its client":        func(m *manifest, a *archive) { m.Packages = append(m.Packages, *a) },
		"immutable_base_url":   func(m *manifest, _ *archive) { m.Source.BaseURL = "https://example.invalid/main" },
		"upgrade Drawbridge":   func(m *manifest, _ *archive) { m.SchemaVersion++ },
		"it needs":             func(m *manifest, _ *archive) { m.Packages = nil },
	} {
		var m manifest
		testkit.Must(t, json.Unmarshal([]byte(original), &m))
		spoil(&m, &m.Packages[0])
		testkit.Must(t, os.WriteFile(filepath.Join(dir, report.Manifest), jsonFile(m).data, 0o644))
		_, err := Verify(dir)
		wantError(t, err, want)
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(tarred(f, tar.Header{Name: "a/é"}, tar.Header{Name: "b", Size: 3}))
	for _, archives := range unsafeArchives(f) {
		for _, data := range archives {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := readArchive(zipped(t, data))
		if err != nil {
			return
		}
		seen := map[string]bool{}
		for _, e := range entries {
			if !filepath.IsLocal(e.Path) || seen[filepath.Clean(e.Path)] || e.Size < 0 || e.Size > maxFile {
				t.Errorf("accepted %+v", e)
			}
			seen[filepath.Clean(e.Path)] = true
		}
	})
}
