// Package blob keeps file contents under their SHA-256, in memory or in a pack
// on disk. Whoever reads a blob checks it against the hash that was asked for,
// so no store has to be trusted.
package blob

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
)

// A Source hands out contents by hash. For one that it lacks, the error is
// [fs.ErrNotExist].
type Source interface {
	Open(hash string) (io.ReadCloser, error)
}

// ErrMismatch reports content that does not have the hash it was kept under.
var ErrMismatch = errors.New("the content does not match its hash")

// Hash returns the SHA-256 of content, in hex.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// HashOf hashes all of r and counts its bytes.
func HashOf(r io.Reader) (hash string, size int64, err error) {
	h := sha256.New()
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	// The wrapper hides a file's WriteTo, which would make a buffer of its own.
	size, err = io.CopyBuffer(h, struct{ io.Reader }{r}, buffer[:])
	return hex.EncodeToString(h.Sum(nil)), size, err
}

// Copy writes one blob to w, and fails if it was not the content asked for.
func Copy(w io.Writer, from Source, hash string) error {
	r, err := from.Open(hash)
	if err != nil {
		return err
	}
	defer r.Close()
	got, _, err := HashOf(io.TeeReader(r, w))
	if err == nil && got != hash {
		return ErrMismatch
	}
	return err
}

// Read returns one checked blob.
func Read(from Source, hash string) ([]byte, error) {
	var content bytes.Buffer
	if err := Copy(&content, from, hash); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// A Set is a Source whose blobs each come from a place of their own.
type Set map[string]func() (io.ReadCloser, error)

// Add puts content in the set and returns its hash.
func (s Set) Add(content []byte) string {
	hash := Hash(content)
	s[hash] = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return hash
}

// Take adds those of the given blobs that another set has.
func (s Set) Take(from Set, hashes ...string) {
	for _, hash := range hashes {
		if open, ok := from[hash]; ok {
			s[hash] = open
		}
	}
}

// Open implements [Source].
func (s Set) Open(hash string) (io.ReadCloser, error) {
	open, ok := s[hash]
	if !ok {
		return nil, fmt.Errorf("content %.12s: %w", hash, fs.ErrNotExist)
	}
	return open()
}
