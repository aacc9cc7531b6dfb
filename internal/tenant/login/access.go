// Package login keeps the person's sign-in to one hub, so that their new
// tenants are owned from the start.
//
// It fails closed. Only the absence of the token file means "signed out";
// anything else that is wrong with it is an error, lest a tenant that was meant
// to be owned be made as a guest's and expire.
package login

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/tenant/hubs"
)

// refreshMargin keeps a token from lapsing on its way to the hub.
const refreshMargin = time.Minute

const signInAgain = "run `drawbridge logout`, and then `drawbridge login` unless you want guest tenants"

// Access lets its holder create tenants for the account. The zero value means
// that nobody is signed in.
type Access struct {
	Token  string
	Client string // new at each login, and no secret
}

// Fresh returns access to the hub at hubURL, refreshed if it is about to
// expire, for a new tenant in the folder project.
func Fresh(ctx context.Context, hubURL, project string) (Access, error) {
	dir, err := Dir()
	if err != nil || absent(dir) {
		return Access{}, err
	}
	if paths.Holds(paths.Real(project), dir) {
		return Access{}, fault.New(fault.AccessDenied, "your sign-in is kept in %s, which is inside the project", dir).
			Then("choose another project folder, or set XDG_CONFIG_HOME to a folder outside it and run `drawbridge login`")
	}
	s, err := openStore(ctx, dir)
	if err != nil {
		return Access{}, err
	}
	defer s.close()
	saved, err := s.load()
	switch {
	case errors.Is(err, fs.ErrNotExist): // a logout held the lock
		return Access{}, nil
	case err != nil:
		return Access{}, err
	case saved.Hub != hubURL:
		return Access{}, fault.New(fault.AccessDenied, "you are signed in to %s, but new tenants go to %s", saved.Hub, hubURL).Then(signInAgain)
	}
	if time.Until(time.UnixMilli(saved.Expires)) <= refreshMargin {
		// The old token is spent once it is sent, so its successor is awaited and saved come what may.
		if saved, err = refresh(context.WithoutCancel(ctx), saved); err != nil {
			return Access{}, err
		}
		if err := s.save(saved); err != nil {
			return Access{}, err
		}
	}
	return Access{Token: saved.Access, Client: saved.Client}, nil
}

// Refused is the error for a saved sign-in that its hub no longer accepts.
func Refused(hubURL string) error {
	return fault.New(fault.AccessDenied, "%s refused your sign-in, which has expired or been revoked", hubURL).
		Then(signInAgain)
}

// A Departure says how a sign-in ended.
type Departure struct {
	Removed bool   // false if nobody was signed in
	Hub     string // empty if the file did not say
	// NotRevoked is why the hub may still honour the tokens, or nil.
	NotRevoked error
}

// Logout revokes the saved sign-in at the hub that issued it, and removes the
// file even if that fails.
func Logout(ctx context.Context) (Departure, error) {
	dir, err := Dir()
	if err != nil || absent(dir) {
		return Departure{}, err
	}
	s, err := lockStore(ctx, dir)
	if err != nil {
		return Departure{}, err
	}
	defer s.close()
	saved, gone := s.leaving()
	gone = gone.revoke(ctx, saved)
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Departure{}, fault.New(fault.Unavailable, "cannot remove your sign-in: %w", err).
			Then("remove it yourself")
	}
	return gone, nil
}

// leaving asks less of the file than load does: tokens that others could read,
// or that are for a retired resource, need revoking most.
func (s *store) leaving() (grant, Departure) {
	saved, _, err := s.read()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return grant{}, Departure{}
	case err != nil:
		return grant{}, Departure{Removed: true, NotRevoked: err}
	case !saved.revocable():
		return grant{}, Departure{Removed: true, NotRevoked: s.unusable("is incomplete")}
	}
	return saved, Departure{Removed: true, Hub: saved.Hub}
}

// revoke ends g, if there is a hub to tell.
func (d Departure) revoke(ctx context.Context, g grant) Departure {
	if d.Hub == "" {
		return d
	}
	d.NotRevoked = wake(ctx, d.Hub)
	if d.NotRevoked == nil {
		d.NotRevoked = revoke(ctx, g)
	}
	return d
}

// wake starts the embedded hub if hubURL is its address, and fails if another
// program has the port. A hub that is no longer the chosen one is no failure:
// the person did sign in to it.
func wake(ctx context.Context, hubURL string) error {
	h, err := home.Find()
	if err != nil {
		return err
	}
	if _, err := hubs.For(ctx, h, hubURL); fault.Is(err, fault.Unavailable) || fault.Is(err, fault.Timeout) {
		return err
	}
	return nil
}
