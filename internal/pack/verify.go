package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"drawbridge/internal/sys/blob"
)

// Verified describes a manifest whose archives are all as it says.
type Verified struct {
	Manifest string `json:"manifest"`
	Package  string `json:"package"`
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Archives int    `json:"archives"`
	Files    int    `json:"files"`
}

// Verify checks install manifests against the archives beside them. The target
// is a manifest, its folder, or a plugin's root, for every version there.
// Nothing is unpacked or downloaded.
func Verify(target string) ([]Verified, error) {
	name := manifestFile
	if info, err := os.Stat(target); err != nil {
		return nil, invalid("cannot read %s: %w", target, errors.Unwrap(err))
	} else if !info.IsDir() {
		target, name = filepath.Dir(target), filepath.Base(target)
	}
	root, err := os.OpenRoot(target)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names := []string{name}
	if _, err := root.Lstat(name); err != nil {
		names = manifestsIn(root)
		if names == nil {
			return nil, invalid("there is no %s in %s, or under its %s folder", manifestFile, target, artifactsDir).
				Then("name a manifest, or make one with `drawbridge pack build`")
		}
	}
	verified := []Verified{}
	var problems []error
	for _, name := range names {
		if v, err := verifyManifest(root, name); err != nil {
			problems = append(problems, err)
		} else {
			v.Manifest = filepath.Join(target, name)
			verified = append(verified, v)
		}
	}
	return verified, errors.Join(problems...)
}

func verifyManifest(root *os.Root, name string) (Verified, error) {
	m, err := readManifest(root, name)
	if err != nil {
		return Verified{}, err
	}
	if base := m.Source.BaseURL; base != "" &&
		(m.Source.Commit == "" || !strings.Contains(base, m.Source.Commit) || checkURL(base) != nil) {
		return Verified{}, invalid("%s: immutable_base_url is not an HTTPS address with the source's commit in it", name)
	}
	v := Verified{Package: m.Package, Version: m.Version, Commit: m.Source.Commit, Archives: len(m.Packages)}
	var problems []error
	clients, archives := map[string]bool{}, map[string]bool{}
	for _, a := range m.Packages {
		var err error
		switch {
		case checkPath(a.Name) != nil || strings.Contains(a.Name, "/"):
			err = errors.New("its name is not that of a file beside the manifest")
		case clients[a.Client] || archives[a.Name]:
			err = errors.New("it, or its client, is listed twice")
		case a.URL != "" && a.URL != m.Source.BaseURL+"/"+a.Name:
			err = errors.New("its immutable_url is not its name under immutable_base_url")
		default:
			err = a.verify(root, path.Join(path.Dir(name), a.Name))
		}
		if err != nil {
			problems = append(problems, invalid("%s: archive %q: %w", name, a.Name, err))
		}
		clients[a.Client], archives[a.Name] = true, true
		v.Files += len(a.Files)
	}
	return v, errors.Join(problems...)
}

func (a archive) verify(root *os.Root, name string) error {
	switch info, err := root.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("it is missing; put it beside the manifest")
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is a link, or not a regular file")
	case info.Size() != a.Size:
		return fmt.Errorf("it has %d bytes, and the manifest says %d", info.Size(), a.Size)
	}
	data, err := readFile(root, name, maxStream)
	if err != nil {
		return err
	}
	if blob.Hash(data) != a.SHA256 {
		return errors.New("its SHA-256 is not the manifest's")
	}
	entries, err := readArchive(data)
	if err != nil {
		return err
	}
	held := map[string]entry{}
	for _, e := range entries {
		held[e.Path] = e
	}
	for _, listed := range a.Files {
		if e, ok := held[listed.Path]; !ok {
			return fmt.Errorf("%q is not in it, or is listed twice", listed.Path)
		} else if e != listed {
			return fmt.Errorf("%q does not have the size, SHA-256 and mode that are listed", listed.Path)
		}
		delete(held, listed.Path)
	}
	for _, e := range entries {
		if _, unlisted := held[e.Path]; unlisted {
			return fmt.Errorf("it holds %q, which is not listed", e.Path)
		}
	}
	if treeDigest(a.Files) != a.TreeSHA256 {
		return errors.New("its tree digest is not the manifest's")
	}
	return nil
}
