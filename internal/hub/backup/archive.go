// Package backup writes a whole hub into one zip file, and reads it back: the
// store's rows, the hub key and each resource's data. Nothing in it depends on
// the kind of store, or on where files were kept.
package backup

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"time"

	"drawbridge/internal/fault"
)

const (
	version      = 1
	manifestName = "drawbridge-hub.json"
	keyName      = "hub.key"
	maxManifest  = 256 << 20
)

// A Manifest says what an archive holds.
type Manifest struct {
	Version   int        `json:"version"`
	Schema    int        `json:"schema"` // the store's last migration
	Created   time.Time  `json:"created"`
	Tenants   int        `json:"tenants"`
	Tables    []string   `json:"tables"`
	Resources []Resource `json:"resources"`
	Grace     bool       `json:"grace,omitempty"` // whether the hub kept expired tenants for a while
}

// A Resource has its data in the archive.
type Resource struct {
	Tenant   string `json:"tenant"`
	Offering string `json:"offering"`
}

func (r Resource) entry() string { return "resources/" + r.Tenant + "/" + r.Offering }

func tableEntry(table string) string { return "store/" + table + ".jsonl" }

// An Archive has been read through once, and is whole.
type Archive struct {
	Manifest
	Key string

	file    *zip.ReadCloser
	entries map[string]*zip.File
}

// Open refuses an archive that is damaged, or of a later version.
func Open(path string) (*Archive, error) {
	file, err := zip.OpenReader(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, fault.New(fault.InvalidInput, "cannot %w", err).
			Then("give a file that `drawbridge hub backup` wrote")
	} else if err != nil {
		return nil, damaged(path, err)
	}
	a := &Archive{file: file, entries: map[string]*zip.File{}}
	for _, entry := range file.File {
		a.entries[entry.Name] = entry
	}
	err = a.verify()
	if a.Version > version {
		err = fault.Newer(path, a.Version, version)
	} else if err != nil {
		err = damaged(path, err)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return a, nil
}

func damaged(path string, err error) error {
	return fault.New(fault.InvalidState, "%s is damaged, or is not a hub's backup: %w", path, err).
		Then("use another copy, or back up again")
}

func (a *Archive) verify() error {
	manifest, err := a.small(manifestName, maxManifest)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(manifest, &a.Manifest); err != nil {
		return err
	}
	if a.Version != version || len(a.Tables) == 0 {
		return errors.New("its manifest is incomplete")
	}
	key, err := a.small(keyName, 64<<10)
	if err != nil {
		return err
	}
	a.Key = string(key)
	var names []string
	for _, table := range a.Tables {
		names = append(names, tableEntry(table))
	}
	for _, r := range a.Resources {
		names = append(names, r.entry())
	}
	listed := map[string]*zip.File{}
	for _, name := range names {
		// Reading an entry to its end checks its checksum.
		if err := a.read(name, func(r io.Reader) error { _, err := io.Copy(io.Discard, r); return err }); err != nil {
			return err
		}
		listed[name] = a.entries[name]
	}
	a.entries = listed // any other is part of a resource that was removed during the backup
	return nil
}

func (a *Archive) small(name string, limit uint64) (data []byte, err error) {
	if entry := a.entries[name]; entry != nil && entry.UncompressedSize64 > limit {
		return nil, errors.New(name + " is too large")
	}
	err = a.read(name, func(r io.Reader) error { data, err = io.ReadAll(r); return err })
	return data, err
}

func (a *Archive) read(name string, use func(io.Reader) error) error {
	entry := a.entries[name]
	if entry == nil {
		return errors.New("it lacks " + name)
	}
	r, err := entry.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return use(r)
}

// Close closes the file.
func (a *Archive) Close() error { return a.file.Close() }
