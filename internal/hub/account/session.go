package account

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"drawbridge/internal/hub/store"
)

// SessionLife is how long a browser stays signed in.
const SessionLife = 12 * time.Hour

// Attempts to sign in that one window allows.
const (
	attemptsPerAddress = 30
	attemptsPerName    = 10
	attemptWindow      = 5 * time.Minute
)

// ErrWrong does not say whether the name or the password was wrong.
var ErrWrong = errors.New("the name or the password is wrong")

// A ThrottledError means that the password was not looked at.
type ThrottledError struct{ Wait time.Duration }

func (ThrottledError) Error() string { return "too many attempts to sign in" }

// SignIn checks a password and returns a new session's secret. A name that has
// no account is throttled, hashed and answered like one that has.
func (d *Directory) SignIn(ctx context.Context, typed, password, address string) (string, error) {
	name, _ := Name(typed) // an impossible name becomes "", which no account has
	if err := d.attempt(ctx, "signin-address:"+address, attemptsPerAddress); err != nil {
		return "", err
	}
	// People type passwords into the name's field, so the name is not stored.
	attempts := "signin-name:" + d.db.Hash(name)
	if err := d.attempt(ctx, attempts, attemptsPerName); err != nil {
		return "", err
	}
	if len(password) > MaxPassword {
		return "", ErrWrong
	}
	var stored string
	a, err := scan(d.db.QueryRowContext(ctx, `SELECT `+columns+`, password_hash FROM accounts a WHERE name = $1`, name),
		&stored)
	if errors.Is(err, sql.ErrNoRows) {
		stored = unmatchable()
	} else if err != nil {
		return "", err
	}
	if right, err := d.matches(ctx, password, stored); err != nil {
		return "", err
	} else if !right {
		return "", ErrWrong
	}
	if err := d.db.ResetLimit(ctx, attempts); err != nil {
		return "", err
	}
	return d.beginSession(ctx, a)
}

func (d *Directory) beginSession(ctx context.Context, a Account) (string, error) {
	secret := store.Token()
	_, err := d.db.ExecContext(ctx,
		`INSERT INTO sessions (hash, account_id, generation, expires_at) VALUES ($1, $2, $3, $4)`,
		d.db.Hash(secret), a.ID, a.Generation, time.Now().Add(SessionLife).UnixMilli())
	return secret, err
}

func (d *Directory) attempt(ctx context.Context, key string, limit int) error {
	wait, err := d.db.Limit(ctx, key, limit, attemptWindow)
	if err == nil && wait > 0 {
		return ThrottledError{wait}
	}
	return err
}

// Session returns who is signed in with a secret: the zero Account if nobody is.
func (d *Directory) Session(ctx context.Context, secret string) (Account, error) {
	a, err := scan(d.db.QueryRowContext(ctx, `SELECT `+columns+` FROM sessions s
		JOIN accounts a ON a.id = s.account_id AND a.generation = s.generation
		WHERE s.hash = $1 AND s.expires_at > $2`, d.db.Hash(secret), time.Now().UnixMilli()))
	if errors.Is(err, sql.ErrNoRows) {
		return a, nil
	}
	return a, err
}

// SignOut ends a session.
func (d *Directory) SignOut(ctx context.Context, secret string) error {
	_, err := d.db.ExecContext(ctx, `DELETE FROM sessions WHERE hash = $1`, d.db.Hash(secret))
	return err
}

// Sweep deletes expired sessions.
func (d *Directory) Sweep(ctx context.Context) error {
	_, err := d.db.ExecContext(ctx, `DELETE FROM sessions WHERE expires_at <= $1`, time.Now().UnixMilli())
	return err
}
