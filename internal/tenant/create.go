package tenant

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path/filepath"

	"drawbridge/internal/backend"
	"drawbridge/internal/backend/credentials"
	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/crashpoint"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/tenant/hubs"
	"drawbridge/internal/tenant/login"
	"drawbridge/internal/tenant/remote"
)

// unfinished matches the name that a file of keys has while it is written.
const unfinished = atomicfile.TempPrefix + "*"

// A Creation is a project's tenant. Its JSON has no secret.
type Creation struct {
	credentials.File
	Reused bool      `json:"-"`
	Setup  SetupLeft `json:"setup,omitzero"`
}

// SetupLeft is what has not been done of a [Setup].
type SetupLeft struct {
	Pending []string `json:"pending,omitempty"`
	Command string   `json:"finish_with,omitempty"` // for the person to run
	Notes   []string `json:"notes,omitempty"`
}

// Create gives the project at root a tenant, unless it has one. It then carries
// out the [Setup], if there is any and agree says that the person has confirmed.
// Whatever ends it, running it again leads to the same tenant.
func Create(ctx context.Context, h *home.Home, root string, agree func(*Setup) (bool, error)) (Creation, error) {
	state := filepath.Join(h.ProjectPath(root), "creation")
	if err := home.MakeDir(state); err != nil {
		return Creation{}, err
	}
	lock, err := filelock.Take(ctx, filepath.Join(state, "lock"), 0)
	if errors.Is(err, filelock.ErrBusy) {
		return Creation{}, fault.New(fault.Conflict, "a tenant is already being created for %s", root).
			Then("try again when that has finished")
	} else if err != nil {
		return Creation{}, err
	}
	defer lock.Close()

	// A killed run may have left a second name of the file, which would be refused.
	atomicfile.Sweep(root)
	file, err := credentials.ReadPrivate(root)
	made := Creation{File: file, Reused: err == nil}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Creation{}, err
	}
	if !made.Reused {
		if err := credentials.Ignore(ctx, root, unfinished); err != nil {
			return Creation{}, err
		}
	}
	if err := credentials.Ignore(ctx, root, credentials.Name); err != nil {
		return Creation{}, err
	}
	if !made.Reused {
		if made.File, err = createOnHub(ctx, h, root, retryKeys(state)); err != nil {
			return Creation{}, err
		}
		if err := credentials.Create(root, made.File); err != nil {
			return Creation{}, fault.New(fault.Unavailable, "cannot save %s: %w", credentials.Name, err).
				Then("put that right, and try again")
		}
	}
	if err := retryKeys(state).forget(); err != nil {
		return Creation{}, err
	}
	made.Setup, err = planSetup(root).offer(ctx, agree)
	return made, err
}

// createOnHub never falls back to a guest's tenant when a sign-in fails.
func createOnHub(ctx context.Context, h *home.Home, root string, keys retryKeys) (file credentials.File, err error) {
	address, err := hubs.Chosen(ctx, h)
	if err != nil {
		return file, err
	}
	access, err := login.Fresh(ctx, address, root)
	if err != nil {
		return file, err
	}
	client := remote.Client{URL: address, Bearer: access.Token}
	attempt := func() error {
		var key string
		takesKey, err := client.TakesRetryKey(ctx)
		if takesKey {
			key, err = keys.get(address, access.Client)
		}
		if err == nil {
			file, err = client.Create(ctx, key)
		}
		return err
	}
	err = crashpoint.Do("ask the hub", attempt)
	if answeredWith(err, http.StatusGone) { // an attempt made long ago, whose tenant has expired
		if err = keys.forget(); err == nil {
			err = attempt()
		}
	}
	if access.Token != "" && answeredWith(err, http.StatusUnauthorized) {
		err = login.Refused(address)
	}
	return file, err
}

func answeredWith(err error, status int) bool {
	failure, ok := errors.AsType[*backend.Failure](err)
	return ok && failure.HTTPStatus == status
}
