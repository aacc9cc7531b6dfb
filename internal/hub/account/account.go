// Package account keeps the people who can sign in to a hub: their names, their
// passwords and their browser sessions.
package account

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/store"
)

const maxName = 100 // characters

// An Account is one person. An ID is never used again, so a new account with an
// old name owns nothing of the old one's.
type Account struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Created time.Time `json:"created_at"`
	// Generation rises with each new password. What was granted under an
	// earlier one is void.
	Generation int64 `json:"-"`
}

// A Directory holds a hub's accounts.
type Directory struct {
	db      *store.Store
	hashing chan struct{}
}

// New returns the accounts in db.
func New(db *store.Store) *Directory {
	return &Directory{db: db, hashing: make(chan struct{}, hashers)}
}

// Name returns a name as it is stored, or says why no account can have it.
func Name(typed string) (string, error) {
	name := norm.NFC.String(strings.ToLower(strings.TrimSpace(typed)))
	stray := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune(".@_+-", r)
	}
	if name == "" || utf8.RuneCountInString(name) > maxName || strings.ContainsFunc(name, stray) {
		return "", fault.New(fault.InvalidInput, "%.40q cannot name an account", typed).
			Then("use 1 to %d letters, digits and . @ _ + -", maxName)
	}
	return name, nil
}

// Add creates an account.
func (d *Directory) Add(ctx context.Context, name, password string) (Account, error) {
	name, err := Name(name)
	if err != nil {
		return Account{}, err
	}
	hash, err := d.hash(ctx, password)
	if err != nil {
		return Account{}, err
	}
	a := Account{ID: newID(), Name: name, Created: time.UnixMilli(time.Now().UnixMilli()).UTC()}
	return a, d.change(ctx, Taken(name),
		`INSERT INTO accounts (id, name, password_hash, generation, created_at) VALUES ($1, $2, $3, 0, $4) ON CONFLICT (name) DO NOTHING`,
		a.ID, name, hash, a.Created.UnixMilli())
}

// Taken is the error for adding a name twice.
func Taken(name string) error {
	return fault.New(fault.Conflict, "the account %s exists already", name).
		Then("choose another name, or run `drawbridge hub user password %s`", name)
}

func missing(name string) error {
	return fault.New(fault.InvalidInput, "there is no account named %s", name).
		Then("`drawbridge hub user list` shows the accounts")
}

// SetPassword replaces a password, and signs the account out of every browser and client.
func (d *Directory) SetPassword(ctx context.Context, name, password string) error {
	name, err := Name(name)
	if err != nil {
		return err
	}
	hash, err := d.hash(ctx, password)
	if err != nil {
		return err
	}
	return d.change(ctx, missing(name),
		`UPDATE accounts SET password_hash = $1, generation = generation + 1 WHERE name = $2`, hash, name)
}

// Remove deletes an account, which voids its sessions and tokens. Its tenants stay.
func (d *Directory) Remove(ctx context.Context, name string) error {
	name, err := Name(name)
	if err != nil {
		return err
	}
	return d.change(ctx, missing(name), `DELETE FROM accounts WHERE name = $1`, name)
}

// change runs a statement, and returns unchanged if it touches no row.
func (d *Directory) change(ctx context.Context, unchanged error, statement string, args ...any) error {
	if changed, err := store.Changed(ctx, d.db, statement, args...); err != nil || changed {
		return err
	}
	return unchanged
}

const columns = `a.id, a.name, a.generation, a.created_at`

func scan(row interface{ Scan(...any) error }, more ...any) (Account, error) {
	var a Account
	var created int64
	if err := row.Scan(append([]any{&a.ID, &a.Name, &a.Generation, &created}, more...)...); err != nil {
		return Account{}, err
	}
	a.Created = time.UnixMilli(created).UTC()
	return a, nil
}

// Find returns the account with a name.
func (d *Directory) Find(ctx context.Context, name string) (Account, error) {
	name, err := Name(name)
	if err != nil {
		return Account{}, err
	}
	a, err := scan(d.db.QueryRowContext(ctx, `SELECT `+columns+` FROM accounts a WHERE name = $1`, name))
	if errors.Is(err, sql.ErrNoRows) {
		return a, missing(name)
	}
	return a, err
}

// List returns the accounts by name.
func (d *Directory) List(ctx context.Context) ([]Account, error) {
	rows, err := d.db.QueryContext(ctx, `SELECT `+columns+` FROM accounts a ORDER BY name`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	accounts := []Account{}
	for rows.Next() {
		a, err := scan(rows)
		if err != nil {
			return nil, err
		}
		accounts = append(accounts, a)
	}
	return accounts, rows.Err()
}
