package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"errors"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
)

const minKeyLength = 32

// A Key hashes the secrets that a hub only checks, and seals those that it must
// hand out again.
type Key struct {
	text    string
	hashers sync.Pool // keying one costs more than a hash, which every edge request needs
	sealing cipher.AEAD
}

// ParseKey takes any random text of 32 characters or more.
func ParseKey(text string) (*Key, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if len(text) < minKeyLength {
		return nil, fault.New(fault.InvalidInput, "the hub key has %d characters, and needs at least %d",
			len(text), minKeyLength).
			Then("use the key that this hub was made with, or for a new hub the output of `openssl rand -hex 32`")
	}
	derived, err := hkdf.Key(sha256.New, []byte(text), nil, "drawbridge hub key v1", 64)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived[:32])
	if err != nil {
		return nil, err
	}
	sealing, err := cipher.NewGCMWithRandomNonce(block)
	return &Key{text: text, sealing: sealing, hashers: sync.Pool{New: func() any { return hmac.New(sha256.New, derived[32:]) }}}, err
}

// Reveal returns the key as it was given.
func (k *Key) Reveal() string { return k.text }

// Hash is the value by which a secret is looked up.
func (k *Key) Hash(secret string) string {
	mac := k.hashers.Get().(hash.Hash)
	defer k.hashers.Put(mac)
	mac.Reset()
	mac.Write([]byte(secret))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Seal encrypts plain as URL-safe text, which opens only for the same purpose.
func (k *Key) Seal(purpose, plain string) string {
	return base64.RawURLEncoding.EncodeToString(k.sealing.Seal(nil, nil, []byte(plain), []byte(purpose)))
}

// Open undoes [Key.Seal].
func (k *Key) Open(purpose, sealed string) (string, error) {
	data, err := base64.RawURLEncoding.DecodeString(sealed)
	if err != nil {
		return "", err
	}
	plain, err := k.sealing.Open(nil, nil, data, []byte(purpose))
	return string(plain), err
}

// Token returns 256 random bits as 43 URL-safe characters.
func Token() string {
	var b [32]byte
	_, _ = rand.Read(b[:]) // never fails
	return base64.RawURLEncoding.EncodeToString(b[:])
}

// loadKey finds the key and holds it against the one that the store was made with.
func (s *Store) loadKey(ctx context.Context, c Config) error {
	const query = `SELECT value FROM hub_settings WHERE name = 'key_check'`
	var check string
	if err := s.QueryRowContext(ctx, query).Scan(&check); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	text, err := keyText(c, check == "")
	if err != nil {
		return err
	}
	if s.Key, err = ParseKey(text); err != nil {
		return err
	}
	want := s.Hash("key check")
	if check == "" {
		if _, err := s.ExecContext(ctx, `INSERT INTO hub_settings VALUES ('key_check', $1) ON CONFLICT DO NOTHING`,
			want); err != nil {
			return err
		}
		if err := s.QueryRowContext(ctx, query).Scan(&check); err != nil {
			return err
		}
	}
	if check != want {
		return fault.New(fault.InvalidState, "the hub key is not the one that this store was made with").
			Then(findTheKey)
	}
	return nil
}

const findTheKey = "set DRAWBRIDGE_HUB_KEY to the contents of the first replica's " + KeyFile

func keyText(c Config, newStore bool) (string, error) {
	if c.Key != "" {
		return c.Key, nil
	}
	path := filepath.Join(c.Dir, KeyFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if !newStore {
			return "", fault.New(fault.InvalidState, "this store needs its hub key, and %s does not exist", path).
				Then(findTheKey)
		}
		if err := atomicfile.Create(path, []byte(Token()+"\n"), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		data, err = os.ReadFile(path)
	}
	return string(data), err
}
