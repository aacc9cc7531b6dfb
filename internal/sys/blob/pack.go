package blob

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/atomicfile"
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
	return atomicfile.Stream(path, 0o600, func(w io.Writer) error { return streamPack(w, blobs) })
}

// DraftPack is [WritePack] without the flush, for content on which no promise rests.
func DraftPack(path string, blobs Set) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(streamPack(file, blobs), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func streamPack(w io.Writer, blobs Set) error {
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
}

// OpenPack opens the pack at path.
func OpenPack(path string) (*Pack, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	blobs, err := listPack(f)
	if err != nil {
		f.Close()
		return nil, err
	}
	return &Pack{blobs, f}, nil
}

func listPack(f *os.File) (Set, error) {
	path := f.Name()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(f, info.Size())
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
	for _, entry := range archive.File {
		blobs[entry.Name] = entry.Open
	}
	return blobs, nil
}
