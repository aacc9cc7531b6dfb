package account

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"drawbridge/internal/fault"
)

// The limits of a password.
const (
	MinPassword = 8    // characters
	MaxPassword = 1024 // bytes
)

// OWASP's parameters for argon2id. Each hash records its own, so these can rise.
const (
	memoryKiB  = 19 * 1024
	passes     = 2
	hashLength = 32
	parameters = "m=%d,t=%d,p=1"
	hashers    = 4 // at once, which bounds the memory that sign-ins take
)

// CheckPassword says why a password cannot be used.
func CheckPassword(password string) error {
	switch {
	case len(password) > MaxPassword:
		return fault.New(fault.InvalidInput, "the password is longer than %d bytes", MaxPassword).
			Then("choose a shorter one")
	case utf8.RuneCountInString(password) < MinPassword:
		return fault.New(fault.InvalidInput, "the password is shorter than %d characters", MinPassword).
			Then("choose a longer one")
	case !utf8.ValidString(password) || strings.ContainsAny(password, "\r\n\x00"):
		return fault.New(fault.InvalidInput, "the password could not be typed into the sign-in page").
			Then("give one line of UTF-8 text")
	}
	return nil
}

func (d *Directory) derive(ctx context.Context, password string, salt []byte, memory, time uint32) ([]byte, error) {
	select {
	case d.hashing <- struct{}{}:
		defer func() { <-d.hashing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// Keyboards differ in how they compose an accent.
	return argon2.IDKey([]byte(norm.NFC.String(password)), salt, time, memory, 1, hashLength), nil
}

// encode writes the PHC string format.
func encode(salt, sum []byte) string {
	b64 := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=19$"+parameters+"$%s$%s", memoryKiB, passes, b64(salt), b64(sum))
}

func (d *Directory) hash(ctx context.Context, password string) (string, error) {
	if err := CheckPassword(password); err != nil {
		return "", err
	}
	salt := []byte(rand.Text())
	sum, err := d.derive(ctx, password, salt, memoryKiB, passes)
	return encode(salt, sum), err
}

func (d *Directory) matches(ctx context.Context, password, stored string) (bool, error) {
	unreadable := fault.New(fault.InvalidState, "a stored password hash cannot be read").
		Then("set it again with `drawbridge hub user password`")
	rest, known := strings.CutPrefix(stored, "$argon2id$v=19$")
	parts := strings.Split(rest, "$")
	var memory, time uint32
	if _, err := fmt.Sscanf(parts[0], parameters, &memory, &time); err != nil ||
		!known || len(parts) != 3 || time == 0 {
		return false, unreadable
	}
	salt, err := base64.RawStdEncoding.DecodeString(parts[1])
	if err != nil {
		return false, unreadable
	}
	sum, err := d.derive(ctx, password, salt, memory, time)
	return subtle.ConstantTimeCompare([]byte(base64.RawStdEncoding.EncodeToString(sum)), []byte(parts[2])) == 1, err
}
