package git

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Unbundle checks the objects of a bundle that nobody vouches for, and puts them in dir. It returns the
// repository at top as it would be with them, and the commit of the bundle's ref. Nothing in top changes.
func Unbundle(ctx context.Context, top, dir string, bundle io.Reader) (with Repo, tip string, err error) {
	stream := bufio.NewReader(bundle)
	ref := regexp.MustCompile(`^[0-9a-f]{40,64} `)
	for line := []byte(nil); string(line) != "\n"; {
		if line, err = stream.ReadSlice('\n'); err != nil {
			return with, "", errors.New("the bundle has no header")
		}
		if id := ref.Find(line); id != nil {
			tip = strings.TrimSpace(string(id))
		}
	}
	own := filepath.Join(CommonDir(Dir(top)), "objects")
	err = errors.Join(
		os.MkdirAll(filepath.Join(dir, "pack"), 0o700),
		os.MkdirAll(filepath.Join(dir, "info"), 0o700),
		os.WriteFile(filepath.Join(dir, "info", "alternates"), []byte(own+"\n"), 0o600),
	)
	if err != nil {
		return with, "", err
	}
	with = Repo{Dir: top}.With("GIT_OBJECT_DIRECTORY=" + dir)
	_, err = with.Output(ctx, stream, "index-pack", "--stdin", "--strict", "--fix-thin")
	return with, tip, err
}
