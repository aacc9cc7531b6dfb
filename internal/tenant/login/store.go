package login

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/textfile"
)

const (
	fileName = "mcp-auth.json"
	lockName = "mcp-auth.lock"
	version  = 1
	maxSize  = 64 << 10 // of the file, and of a hub's answer

	lockWait = requestTimeout + 5*time.Second
)

// Dir returns the folder of the token file, with its links resolved. It may not exist.
func Dir() (string, error) {
	base := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(base) { // the XDG specification says to ignore a relative one
		user, err := os.UserHomeDir()
		if err != nil || !filepath.IsAbs(user) {
			return "", fault.New(fault.Unavailable, "cannot tell where your sign-in is kept").
				Then("set HOME or XDG_CONFIG_HOME to an absolute path")
		}
		base = filepath.Join(user, ".config")
	}
	return paths.Real(filepath.Join(base, "drawbridge")), nil
}

func absent(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, fileName))
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// A store is the token file, held under a lock that ends with the process.
type store struct {
	path string
	lock *filelock.Lock
}

// openStore is lockStore in a folder that is made if need be, and must be the user's own.
func openStore(ctx context.Context, dir string) (*store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fault.New(fault.Unavailable, "cannot create the folder for your sign-in: %w", err).
			Then("make it writable, or set XDG_CONFIG_HOME")
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !ownFolder(info) {
		return nil, fault.New(fault.AccessDenied, "other users can write to %s, so it cannot hold your sign-in", dir).
			Then("make the folder yours, with mode 0700")
	}
	return lockStore(ctx, dir)
}

func lockStore(ctx context.Context, dir string) (*store, error) {
	path := filepath.Join(dir, lockName)
	switch lock, err := filelock.Take(ctx, path, lockWait); {
	case err == nil:
		return &store{filepath.Join(dir, fileName), lock}, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, filelock.ErrBusy):
		return nil, fault.New(fault.Timeout, "another Drawbridge process has held %s for %s", path, lockWait).
			Then("try again once it has ended")
	default:
		return nil, fault.New(fault.Unavailable, "cannot lock your sign-in: %w", err).Then("make %s writable", dir)
	}
}

func (s *store) close() { _ = s.lock.Close() }

func (s *store) unusable(why string) error {
	return fault.New(fault.InvalidState, "the sign-in in %s %s", s.path, why).Then(signInAgain)
}

// read parses the file. Its errors quote none of it.
func (s *store) read() (grant, fs.FileInfo, error) {
	info, err := os.Lstat(s.path)
	if err != nil {
		return grant{}, nil, err
	}
	if !info.Mode().IsRegular() {
		return grant{}, nil, s.unusable("is a link, or not a regular file")
	}
	file, err := os.Open(s.path)
	if err != nil {
		return grant{}, nil, s.unusable("cannot be opened")
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return grant{}, nil, s.unusable("cannot be read")
	}
	if len(data) > maxSize {
		return grant{}, nil, s.unusable("is larger than 64 KiB")
	}
	var g grant
	err = json.Unmarshal(textfile.Decode(data), &g)
	switch {
	case g.Version > version:
		return grant{}, nil, fault.Newer(s.path, g.Version, version)
	case err != nil || g.Version != version:
		return grant{}, nil, s.unusable("is malformed")
	}
	return g, info, nil
}

// load returns a grant that is fit for use.
func (s *store) load() (grant, error) {
	g, info, err := s.read()
	switch {
	case err != nil:
		return grant{}, err
	case !privateFile(info):
		return grant{}, s.unusable("is not private: it must be yours, with mode 0600 and no hard link")
	case g.flaw() != "":
		return grant{}, s.unusable(g.flaw())
	}
	return g, nil
}

func (s *store) save(g grant) error {
	data, err := json.MarshalIndent(g, "", "  ") //nolint:gosec // this is the token file
	if err != nil {
		return err
	}
	// The folder may be part of a dotfiles repository.
	ignored := "/.gitignore\n/mcp-auth.*\n/" + atomicfile.TempPrefix + "*\n"
	err = atomicfile.Create(filepath.Join(filepath.Dir(s.path), ".gitignore"), []byte(ignored), 0o600)
	if err == nil || errors.Is(err, fs.ErrExist) {
		err = atomicfile.Write(s.path, append(data, '\n'), 0o600)
	}
	if err != nil {
		return fault.New(fault.Unavailable, "cannot save your sign-in: %w", err).
			Then("mend that, and run `drawbridge login`")
	}
	return nil
}
