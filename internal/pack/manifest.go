package pack

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/blob"
)

const (
	artifactsDir = "artifacts"
	manifestFile = "install-manifest.v1.json"

	commitPattern = `[0-9a-f]{40}`
)

// A manifest tells an installer what one version's archives must hold.
type manifest struct {
	SchemaVersion int       `json:"schema_version"`
	Package       string    `json:"package"`
	Version       string    `json:"version"`
	Source        source    `json:"source"`
	Packages      []archive `json:"packages"`
}

type source struct {
	Repository string `json:"repository,omitempty"`
	Commit     string `json:"commit,omitempty"`
	BaseURL    string `json:"immutable_base_url,omitempty"`
}

type archive struct {
	Client     string  `json:"client"`
	Name       string  `json:"archive"`
	URL        string  `json:"immutable_url,omitempty"`
	Size       int64   `json:"size"`
	SHA256     string  `json:"sha256"`
	TreeSHA256 string  `json:"tree_sha256"`
	Files      []entry `json:"files"`
}

type entry struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	Mode   string `json:"mode"`
}

func (t tree) entries() (entries []entry) {
	for _, name := range t.paths() {
		f := t[name]
		entries = append(entries,
			entry{name, int64(len(f.data)), blob.Hash(f.data), fmt.Sprintf("%04o", uint32(f.mode()))})
	}
	return entries
}

// treeDigest follows the listed order, because producers sort differently.
func treeDigest(entries []entry) string {
	var lines []byte
	for _, e := range entries {
		lines = fmt.Appendf(lines, "%s %s %d %s\n", e.Mode, e.SHA256, e.Size, e.Path)
	}
	return blob.Hash(lines)
}

// readManifest lets other producers add fields.
func readManifest(root *os.Root, name string) (manifest, error) {
	data, err := readJSON(root, name, maxManifest)
	if err != nil {
		return manifest{}, err
	}
	var m manifest
	switch err := json.Unmarshal(data, &m); {
	case m.SchemaVersion > 1:
		return m, fault.Newer(name, m.SchemaVersion, 1)
	case err != nil:
		return m, invalid("%s is not an install manifest: %w", name, err)
	case m.SchemaVersion != 1 || m.Package == "" || m.Version == "" || len(m.Packages) == 0:
		return m, invalid("%s is not an install manifest: it needs schema_version 1, package, version and packages",
			name)
	case m.Source.Commit != "" && !matches(commitPattern, m.Source.Commit):
		return m, invalid("%s: source.commit is not 40 lowercase hex digits", name)
	}
	return m, nil
}

// manifestsIn lists the manifests of a plugin's versions.
func manifestsIn(root *os.Root) []string {
	names, _ := fs.Glob(root.FS(), artifactsDir+"/v*/"+manifestFile) // the pattern is well formed
	return names
}
