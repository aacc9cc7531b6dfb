package pack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// maxStream bounds an unpacked archive: its files, with headers and padding.
const maxStream = maxTree + maxFiles*4096

// writeArchive depends on nothing but the paths, contents and run bits.
func writeArchive(t tree) ([]byte, error) {
	var out bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&out, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	archive := tar.NewWriter(zipper)
	for _, name := range t.paths() {
		f := t[name]
		err := archive.WriteHeader(&tar.Header{
			Typeflag: tar.TypeReg, Name: name, Size: int64(len(f.data)), Mode: int64(f.mode()),
			ModTime: time.Unix(0, 0), Uname: "root", Gname: "root",
		})
		if err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.data); err != nil {
			return nil, err
		}
	}
	err = errors.Join(archive.Close(), zipper.Close())
	return out.Bytes(), err
}

// readArchive lists an archive's files without unpacking them, and refuses one
// that would be unsafe to unpack.
func readArchive(data []byte) ([]entry, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is not a gzip file: %w", err)
	}
	stream := &io.LimitedReader{R: unzipped, N: maxStream}
	archive := tar.NewReader(stream)
	var (
		c       census
		entries []entry
	)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return entries, checkPadding(stream)
		} else if err != nil {
			return nil, fmt.Errorf("it is damaged: %w", err)
		}
		name := strings.TrimPrefix(header.Name, "./")
		switch {
		case header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink:
			return nil, fmt.Errorf("%q is a link", name)
		case header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir:
			return nil, fmt.Errorf("%q is not a regular file", name)
		case header.Mode&0o7000 != 0:
			return nil, fmt.Errorf("%q has a set-id or sticky bit", name)
		case header.Typeflag == tar.TypeDir:
			if header.Name != "./" && header.Name != "." {
				err = c.admit(strings.TrimSuffix(name, "/"), 0, true)
			}
			if err != nil {
				return nil, err
			}
			continue
		}
		if err := c.admit(name, header.Size, false); err != nil {
			return nil, err
		}
		hash := sha256.New()
		if _, err := io.CopyN(hash, archive, header.Size); err != nil {
			return nil, fmt.Errorf("it is damaged in %q: %w", name, err)
		}
		entries = append(entries,
			entry{name, header.Size, hex.EncodeToString(hash.Sum(nil)), fmt.Sprintf("%04o", header.Mode&0o777)})
	}
}

// checkPadding refuses anything but zeros after the end, where some programs
// would read on. Reaching the end also checks gzip's own sum.
func checkPadding(stream *io.LimitedReader) error {
	const maxPadding = 1 << 20
	rest, err := io.ReadAll(io.LimitReader(stream, maxPadding))
	switch {
	case err != nil:
		return fmt.Errorf("it is damaged at its end: %w", err)
	case stream.N == 0:
		return fmt.Errorf("it unpacks to more than %d MiB", maxTree>>20)
	case len(rest) == maxPadding || len(bytes.Trim(rest, "\x00")) > 0:
		return errors.New("it has data after its end")
	}
	return nil
}
