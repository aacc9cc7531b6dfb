package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/workspace"
)

// A token is one of a CLI's sign-in files while the CLI runs on a private copy.
//
// A refresh token works once, so the copy and the real file must not drift apart:
// whichever side is left with the old one is signed out. What the host changes is
// carried inwards, and wins. What the run changes goes out only if the real file is
// still as the run got it, and the change does not sign the person out.
type token struct {
	actual string
	// The copy is name in the folder layer. Without one, the run shares the real file.
	layer, name string
	agreed      []byte // what both sides last held
}

// maxTokenFile is far more than any CLI writes.
const maxTokenFile = 1 << 20

// newToken gives the run its copy. An overlay shows changes only to a file that is in its upper layer.
func newToken(actual, private string) (*token, error) {
	t := &token{actual: actual}
	t.layer, t.name = filepath.Split(private)
	t.agreed, _ = os.ReadFile(actual) // there is none before the first sign-in
	if t.agreed == nil || private == "" {
		return t, nil
	}
	return t, os.WriteFile(private, t.agreed, 0o600)
}

// sync brings the two sides together. It is last once the CLI has ended.
func (t *token) sync(last bool) error {
	actual, err := os.ReadFile(t.actual)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if t.layer == "" {
		return t.guardShared(actual, last)
	}
	if !bytes.Equal(actual, t.agreed) {
		return t.carryIn(actual)
	}
	ours := workspace.ReadBelow(t.layer, t.name, maxTokenFile)
	if bytes.Equal(ours, t.agreed) || signsOut(t.agreed, ours) {
		return nil
	}
	return t.writeReal(ours)
}

// guardShared puts a shared file back if a failed refresh has blanked it.
func (t *token) guardShared(actual []byte, last bool) error {
	if actual == nil || !isBlank(actual) {
		t.agreed = actual
	} else if last && !isBlank(t.agreed) {
		return t.writeReal(t.agreed)
	}
	return nil
}

// carryIn writes in place, since a mount would go on showing a file that was replaced.
func (t *token) carryIn(actual []byte) error {
	if len(actual) == 0 {
		return nil // the host is rewriting it, or has signed out; either way nothing may go out
	}
	root, err := os.OpenRoot(t.layer)
	if err != nil {
		return err
	}
	defer root.Close()
	f, err := root.OpenFile(t.name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil // the run has no such file, and nothing of its own goes out
	}
	defer f.Close()
	if _, err := f.Write(actual); err != nil {
		return err
	}
	t.agreed = actual
	return f.Truncate(int64(len(actual)))
}

func (t *token) writeReal(content []byte) error {
	if err := atomicfile.Write(paths.Real(t.actual), content, 0o600); err != nil {
		return err
	}
	t.agreed = content
	return nil
}

// signsOut reports whether after lacks a token that before had, or is only half written.
func signsOut(before, after []byte) bool {
	had, has := tokensIn(before), tokensIn(after)
	for place, value := range had {
		if value != "" && has[place] == "" {
			return true
		}
	}
	return isBlank(after) || json.Valid(before) && !json.Valid(after)
}

// isBlank reports whether a file is empty, or has fields for tokens that all are.
func isBlank(content []byte) bool {
	values := slices.Collect(maps.Values(tokensIn(content)))
	return len(bytes.TrimSpace(content)) == 0 || len(values) > 0 && slices.Max(values) == ""
}

// tokensIn returns the tokens of a JSON file, by their places in it.
func tokensIn(content []byte) map[string]string {
	found := map[string]string{}
	var visit func(place string, value any)
	visit = func(place string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				visit(place+"/"+strings.ToLower(key), member)
			}
		case []any:
			for i, item := range value {
				visit(place+"/"+strconv.Itoa(i), item)
			}
		default:
			field := strings.TrimSuffix(strings.TrimSuffix(path.Base(place), "token"), "_")
			if field == "access" || field == "refresh" || path.Base(place) == "token" {
				found[place], _ = value.(string)
			}
		}
	}
	var document any
	if json.Unmarshal(content, &document) == nil {
		visit("", document)
	}
	return found
}
