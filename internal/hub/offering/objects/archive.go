package objects

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub/offering"
)

// An export is a tar file of objects between two empty entries. The first has the
// version, and the last shows that nothing was cut off.
const (
	exportVersion = 2 // version 1 has no labels
	firstEntry    = "drawbridge-objects-%d"
	lastEntry     = "end"
)

// Export implements [offering.Storing].
func (s *Storage) Export(ctx context.Context, res offering.Resource, w io.Writer) error {
	archive := tar.NewWriter(w)
	begin := func(name string, size int64) error {
		return archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600})
	}
	if err := begin(fmt.Sprintf(firstEntry, exportVersion), 0); err != nil {
		return err
	}
	err := s.backing.each(ctx, res.Tenant, func(name string, size int64) error {
		if !isName(name) && !isLabel(name) {
			return nil
		}
		object, err := s.backing.open(ctx, res.Tenant, name)
		if absent(err) {
			return nil // deleted since it was listed
		} else if err != nil {
			return err
		}
		defer object.Close()
		if err := begin(name, size); err != nil {
			return err
		}
		_, err = io.Copy(archive, object)
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(begin(lastEntry, 0), archive.Close())
}

// Import implements [offering.Storing].
func (s *Storage) Import(ctx context.Context, res offering.Resource, r io.Reader) error {
	damaged := func(err error) error {
		return fault.New(fault.InvalidState, "the object-storage export of %s is damaged: %w", res.Tenant, err).
			Then("restore another backup")
	}
	archive := tar.NewReader(r)
	entry, err := archive.Next()
	if err != nil {
		return damaged(err)
	}
	var version int
	if _, err := fmt.Sscanf(entry.Name, firstEntry, &version); err != nil {
		return damaged(errors.New("it has no version"))
	}
	if version > exportVersion {
		return fault.Newer("the object-storage export", version, exportVersion)
	}
	for {
		switch entry, err = archive.Next(); {
		case err != nil:
			return damaged(err)
		case entry.Name == lastEntry:
			return nil
		case !isName(entry.Name) && !isLabel(entry.Name) || entry.Typeflag != tar.TypeReg:
			return damaged(fmt.Errorf("%q is not an object", entry.Name))
		}
		if err := s.backing.put(ctx, res.Tenant, entry.Name, archive); errors.Is(err, io.ErrUnexpectedEOF) {
			return damaged(err)
		} else if err != nil {
			return err
		}
	}
}
