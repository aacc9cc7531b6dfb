package tenant

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/crashpoint"
)

const (
	retryVersion = 1
	retryBytes   = 24
)

// retryKeys is the folder of a project's unfinished attempts. A key fetches its
// tenant's credentials, so each hub and sign-in has its own, outside the project.
type retryKeys string

type retryRecord struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
}

// get returns a key that is already on disk.
func (dir retryKeys) get(hub, client string) (string, error) {
	path := filepath.Join(string(dir), blob.Hash([]byte(hub + "\x00" + client))[:16]+".json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		random := make([]byte, retryBytes)
		_, _ = rand.Read(random) // it never fails
		if data, err = json.Marshal(retryRecord{retryVersion, hex.EncodeToString(random)}); err == nil {
			err = atomicfile.Write(path, data, 0o600)
		}
	}
	if err != nil {
		return "", err
	}
	var r retryRecord
	if err = json.Unmarshal(data, &r); r.Version > retryVersion {
		return "", fault.Newer(path, r.Version, retryVersion)
	} else if err != nil || len(r.Key) < 2*retryBytes {
		return "", fault.New(fault.InvalidState, "the retry key in %s is damaged", path).
			Then("delete that file, which may leave an unused tenant on the hub")
	}
	return r.Key, nil
}

// forget lets the next project in this folder have a tenant of its own.
func (dir retryKeys) forget() error {
	return crashpoint.Do("forget retry keys", func() error {
		atomicfile.Sweep(string(dir))
		entries, err := os.ReadDir(string(dir))
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".json") {
				err = errors.Join(err, os.Remove(filepath.Join(string(dir), entry.Name())))
			}
		}
		return err
	})
}
