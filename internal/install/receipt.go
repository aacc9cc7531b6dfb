package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/workspace"
)

const (
	receiptFile    = "installed.json"
	receiptVersion = 1
)

// A receipt is all that install has done and uninstall has yet to take back.
type receipt struct {
	Version int      `json:"version"`
	Records []record `json:"records"`
	Folders []string `json:"folders,omitempty"` // that install made

	path  string
	saved []byte
}

// A record is what was done to one file. One without clients is no record.
type record struct {
	Kind    Kind     `json:"kind"`
	Path    string   `json:"path"`
	Project string   `json:"project,omitempty"`
	Clients []string `json:"clients"` // several, if they share the file

	Command string `json:"command,omitempty"` // the program that was registered
	Made    bool   `json:"made,omitempty"`    // whether the settings file is of our making
	Steps   []step `json:"steps,omitempty"`

	SHA256 string `json:"sha256,omitempty"` // of the skill, as it was written
}

func (r record) with(clients []string) record {
	r.Clients = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Clients, clients))))
	return r
}

func (r record) without(clients []string) record {
	r.Clients = slices.DeleteFunc(slices.Clone(r.Clients), func(c string) bool { return slices.Contains(clients, c) })
	return r
}

func (r record) stillInUse() outcome {
	return outcome{action: Keep, note: "it is still installed for " + titles(r.Clients), record: r}
}

func readReceipt(h *home.Home) (*receipt, error) {
	r := &receipt{path: h.Path(receiptFile)}
	var err error
	if r.saved, err = os.ReadFile(r.path); errors.Is(err, fs.ErrNotExist) {
		r.Version = receiptVersion
		return r, nil
	} else if err == nil {
		err = json.Unmarshal(r.saved, r)
	}
	if r.Version > receiptVersion {
		return nil, fault.Newer(r.path, r.Version, receiptVersion)
	}
	if err == nil && r.Version != receiptVersion {
		err = errors.New("it has no version")
	}
	if err != nil {
		return nil, fault.New(fault.InvalidState, "cannot read the receipt %s: %w", r.path, workspace.Cause(err)).
			Then("restore it, or delete it and remove what was installed by hand")
	}
	return r, nil
}

func (r *receipt) index(c *Change) int {
	return slices.IndexFunc(r.Records, func(held record) bool { return held.Kind == c.Kind && held.Path == c.Path })
}

func (r *receipt) get(c *Change) record {
	if i := r.index(c); i >= 0 {
		return r.Records[i]
	}
	return record{}
}

// put stores the record for c's file, and saves the receipt if that changes it.
func (r *receipt) put(c *Change, next record) error {
	switch i := r.index(c); {
	case len(next.Clients) > 0 && i >= 0:
		r.Records[i] = next
	case len(next.Clients) > 0:
		next.Kind = c.Kind
		next.Path = c.Path
		next.Project = c.project
		r.Records = append(r.Records, next)
	case i >= 0:
		r.Records = slices.Delete(r.Records, i, i+1)
	}
	if len(r.Records) == 0 {
		r.saved = nil
		r.Folders = nil
		if err := os.Remove(r.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	text, err := json.MarshalIndent(r, "", "  ")
	text = append(text, '\n')
	if err != nil || bytes.Equal(text, r.saved) {
		return err
	}
	r.saved = text
	return atomicfile.Write(r.path, text, 0o600)
}

// prune removes the folders that install made and that are empty again.
func (r *receipt) prune() {
	slices.Sort(r.Folders)
	for _, dir := range slices.Backward(r.Folders) {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // which fails if anything is in it
		}
	}
	r.Folders = slices.DeleteFunc(slices.Compact(r.Folders), func(dir string) bool { return !exists(dir) })
}
