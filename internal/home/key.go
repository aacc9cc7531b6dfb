package home

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
)

// A Key signs records, so that whoever can write a project's files still
// cannot forge a plan, a decision or a journal.
type Key []byte

const (
	keySize   = 32
	keyFormat = "drawbridge-key-v"
	keyPrefix = keyFormat + "1:"

	// RecordVersion is the version of every signed record.
	RecordVersion = 1

	signatureField = `,"signature":"`
	signatureEnd   = `"}`
)

// ErrUnsigned reports a record that this key did not sign.
var ErrUnsigned = errors.New("it was changed, or was not signed with your key")

// ErrNotAKey is the cause of the error for a key file with something else in it.
var ErrNotAKey = errors.New("is not a signing key")

// KeyPath is where the signing key is.
func (h *Home) KeyPath() string { return h.Path("signing.key") }

// Key returns the user's signing key, making it on first use.
func (h *Home) Key() (Key, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.key != nil {
		return h.key, nil
	}
	path := h.KeyPath()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = h.makeKey(path); err == nil {
			text, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return nil, fault.New(fault.InvalidState, "cannot read the signing key: %w", err).
			Then("check its permissions (inside a sandbox it is out of reach on purpose)")
	}
	var version int
	if _, err := fmt.Sscanf(string(text), keyFormat+"%d:", &version); err == nil && version > 1 {
		return nil, fault.Newer(path, version, 1)
	}
	digits, versioned := strings.CutPrefix(strings.TrimSpace(string(text)), keyPrefix)
	key, err := hex.DecodeString(digits)
	if err != nil || !versioned || len(key) != keySize {
		return nil, fault.New(fault.InvalidState, "%s %w", path, ErrNotAKey).
			Then("restore it from a backup, or start afresh with `drawbridge doctor --repair`")
	}
	h.key = key
	return key, nil
}

func (h *Home) makeKey(path string) error {
	if err := MakeDir(h.dir); err != nil {
		return err
	}
	// The user may have made the folder themselves, for config.toml.
	if err := os.Chmod(h.dir, 0o700); err != nil {
		return err
	}
	key := make([]byte, keySize)
	rand.Read(key)
	err := atomicfile.Create(path, fmt.Appendf(nil, "%s%x\n", keyPrefix, key), 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil // another process was first
	}
	return err
}

// Seal encodes the struct v as one line of JSON whose last field signs all the
// bytes before it. The kind keeps one sort of record from passing for another.
func (k Key) Seal(kind string, v any) ([]byte, error) {
	body, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	body = body[:len(body)-1]
	return fmt.Appendf(body, "%s%s%s\n", signatureField, k.sign(kind, body), signatureEnd), nil
}

// Open checks a sealed record and decodes it into v.
func (k Key) Open(kind string, sealed []byte, v any) error {
	sealed = bytes.TrimSpace(sealed)
	at := bytes.LastIndex(sealed, []byte(signatureField))
	if at < 0 || !hmac.Equal(sealed[at+len(signatureField):], []byte(k.sign(kind, sealed[:at])+signatureEnd)) {
		return ErrUnsigned
	}
	if err := checkVersion(sealed); err != nil {
		return err
	}
	return json.Unmarshal(sealed, v)
}

func checkVersion(sealed []byte) error {
	if bytes.HasPrefix(sealed, fmt.Appendf(nil, `{"version":%d,`, RecordVersion)) {
		return nil // which spares a large plan a second parse
	}
	var head struct{ Version int }
	if err := json.Unmarshal(sealed, &head); err != nil {
		return err
	}
	if head.Version != RecordVersion {
		return fault.Newer("it", head.Version, RecordVersion)
	}
	return nil
}

// WriteFile seals v into the file at path.
func (k Key) WriteFile(path, kind string, v any) error {
	sealed, err := k.Seal(kind, v)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, sealed, 0o600)
}

// ReadFile opens the sealed record at path into v.
func (k Key) ReadFile(path, kind string, v any) error {
	sealed, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := k.Open(kind, sealed, v); err != nil {
		return Untrusted(path, err)
	}
	return nil
}

// Untrusted is the error for a record at path that [Key.Open] refused.
func Untrusted(path string, reason error) error {
	if explained, ok := errors.AsType[*fault.Error](reason); ok {
		located := *explained
		located.Message = "cannot read " + path + ": " + explained.Message
		return &located
	}
	return fault.New(fault.InvalidState, "cannot trust %s: %w", path, reason).
		Then("restore that file or your signing key from a backup, or run `drawbridge doctor --repair`")
}

// Digest returns hexadecimal digits that stand for a text, and tell nothing of it to anyone without the key.
func (k Key) Digest(kind, text string) string { return k.sign("digest of "+kind, []byte(text)) }

func (k Key) sign(kind string, body []byte) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(kind + "\x00"))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}
