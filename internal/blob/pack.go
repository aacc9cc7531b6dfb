package blob

import (
	"archive/zip"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"drawbridge/internal/atomicfile"
	"drawbridge/internal/fault"
)

// The archive comment of a pack is its format and version.
const (
	packFormat  = "drawbridge-pack-v%d"
	packVersion = 1
)

// A Pack is a zip archive of blobs, each named by its hash: one file to flush,
// however many blobs, and one that common tools can open.
type Pack struct {
	Set
	io.Closer
}

// WritePack durably stores every blob of a set at path.
func WritePack(path string, blobs Set) error {
	return atomicfile.Stream(path, 0o600, func(w io.Writer) error {
		archive := zip.NewWriter(w)
		if err := archive.SetComment(fmt.Sprintf(packFormat, packVersion)); err != nil {
			return err
		}
		for _, hash := range slices.Sorted(maps.Keys(blobs)) {
			entry, err := archive.CreateHeader(&zip.FileHeader{Name: hash, Method: zip.Store})
			if err != nil {
				return err
			}
			if err := Copy(entry, blobs, hash); err != nil {
				return err
			}
		}
		return archive.Close()
	})
}

// OpenPack opens the pack at path.
func OpenPack(path string) (*Pack, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	blobs, err := listPack(path, f)
	if err != nil {
		f.Close()
		return nil, err
	}
	return &Pack{blobs, f}, nil
}

// ListPack is [OpenPack] for a reader that keeps the list and takes few blobs
// from it. It holds nothing open, and opens the file for each read.
func ListPack(path string) (Set, error) { return listPack(path, unopened(path)) }

type unopened string

func (path unopened) ReadAt(p []byte, offset int64) (int, error) {
	f, err := os.Open(string(path))
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.ReadAt(p, offset)
}

func listPack(path string, content io.ReaderAt) (Set, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(content, info.Size())
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	var version int
	switch _, err := fmt.Sscanf(archive.Comment, packFormat, &version); {
	case version > packVersion:
		return nil, fault.Newer(path, version, packVersion)
	case err != nil || version != packVersion:
		return nil, fmt.Errorf("%s is not a Drawbridge pack", path)
	}
	blobs := make(Set, len(archive.File))
	for _, f := range archive.File {
		blobs[f.Name] = f.Open
	}
	return blobs, nil
}
