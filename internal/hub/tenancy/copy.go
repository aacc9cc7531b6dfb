package tenancy

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"drawbridge/internal/backend"
	"drawbridge/internal/datadiff"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/sys/crashpoint"
)

// copyInto gives a branch a resource with the data of source, and returns what that was.
// It needs the parent's lock.
func (s *Service) copyInto(
	ctx context.Context, b Tenant, name string, source offering.Resource,
) (*datadiff.Content, error) {
	held, err := s.records(ctx, b.ID)
	if err != nil {
		return nil, err
	}
	if half, found := named(held, name); found {
		if err := s.destroy(ctx, b, half); err != nil {
			return nil, err
		}
	}
	r, err := s.begin(ctx, b, name, copying, source.Config)
	if err != nil {
		return nil, err
	}
	content, err := s.finishCopy(ctx, b, r, source)
	if err != nil {
		return nil, errors.Join(err, s.destroy(ctx, b, r))
	}
	s.meter.touch(r.share)
	return content, nil
}

// finishCopy describes the copy, and not its source, which may have moved on meanwhile.
func (s *Service) finishCopy(
	ctx context.Context, b Tenant, r record, source offering.Resource,
) (*datadiff.Content, error) {
	o := s.find(r.name)
	res, err := s.unseal(b, r)
	if err != nil {
		return nil, err
	}
	storage := offering.StorageOf(o)
	provision := func() error { return storage.Provision(ctx, res) }
	activate := sqlOf(`UPDATE resources SET status = 'active' WHERE tenant = $1 AND name = $2`, b.ID, r.name)
	if o.Terms().Branch == offering.Blank {
		if err := provision(); err != nil {
			return nil, err
		}
		return nil, s.writeAll(ctx, activate)
	}
	if err := s.transfer(ctx, o, source, res, provision); err != nil {
		return nil, err
	}
	content, err := describe(ctx, o, res)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	stored, err := storage.Stored(ctx, res)
	if err != nil {
		return nil, err
	}
	return content, s.writeAll(ctx,
		sqlOf(`INSERT INTO baselines (tenant, name, stored, content) VALUES ($1, $2, $3, $4)`,
			b.ID, r.name, stored, string(text)),
		activate)
}

// transfer pipes one resource's export into another, which is provisioned while the export starts.
func (s *Service) transfer(
	ctx context.Context, o offering.Offering, from, to offering.Resource, provision func() error,
) error {
	if err := s.copies.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.copies.Release(1)
	storage := offering.StorageOf(o)
	reader, writer := io.Pipe()
	exported := make(chan error, 1)
	go func() {
		err := storage.Export(ctx, from, writer)
		writer.CloseWithError(err)
		exported <- err
	}()
	err := crashpoint.Do("provision "+o.Name(), provision)
	if err == nil {
		err = crashpoint.Do("import "+o.Name(), func() error { return storage.Import(ctx, to, reader) })
	}
	if err == nil {
		_, err = io.Copy(io.Discard, reader) // an import may stop short of an archive's padding
	}
	reader.Close()
	return errors.Join(err, <-exported)
}

func describe(ctx context.Context, o offering.Offering, res offering.Resource) (*datadiff.Content, error) {
	content := new(datadiff.Content)
	defer content.Finish()
	if describer, ok := o.(offering.Comparable); ok {
		err := describer.Describe(ctx, res, content)
		if errors.Is(err, datadiff.ErrTooManyRows) {
			err = offering.Refuse(http.StatusConflict, "too_large", "%s cannot have a branch: %v",
				o.Name(), datadiff.ErrTooManyRows)
		}
		return content, err
	}
	sum := sha256.New()
	content.Unit = "export"
	content.Begin(datadiff.Set{Name: "data"})
	return content, errors.Join(offering.StorageOf(o).Export(ctx, res, sum), content.Add([]byte("all"), sum.Sum(nil)))
}

func (s *Service) baseline(ctx context.Context, r share) (*datadiff.Content, error) {
	var text []byte
	err := s.db.QueryRowContext(ctx, `SELECT content FROM baselines WHERE tenant = $1 AND name = $2`, r.tenant, r.name).
		Scan(&text)
	if err != nil {
		return nil, err
	}
	return datadiff.Parse(text)
}

// copiedFactor is how many times the size of its copy a branch may hold, on top of the usual cap.
const copiedFactor = 2

// storageCap lets a branch rewrite all that it was copied with, as a migration may.
func (s *Service) storageCap(ctx context.Context, r share) (int64, error) {
	var copied int64
	err := s.db.QueryRowContext(ctx, `SELECT stored FROM baselines WHERE tenant = $1 AND name = $2`, r.tenant, r.name).
		Scan(&copied)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil // it is no branch
	}
	return s.CapsOf(r.name).StoredBytes + copiedFactor*copied, err
}

// contentOf describes one of a tenant's resources as it is now.
func (s *Service) contentOf(ctx context.Context, t Tenant, name string) (*datadiff.Content, error) {
	o, err := s.Offering(name)
	if err != nil {
		return nil, err
	}
	res, err := s.active(ctx, t, name)
	if err != nil {
		return nil, err
	}
	content, err := describe(ctx, o, res)
	return content, s.failure(ctx, "read", share{t.ID, name}, err)
}

// BranchChanges says what has happened to a branch's data since it was copied. For
// former data, it says what restoring that would do to the parent's.
func (s *Service) BranchChanges(ctx context.Context, parent Tenant, name string) (datadiff.Changes, error) {
	b, err := s.branch(ctx, parent, name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, backend.CopyTimeout)
	defer cancel()
	return s.changesOf(ctx, parent, b)
}

func (s *Service) changesOf(ctx context.Context, parent, b Tenant) (datadiff.Changes, error) {
	held, err := s.records(ctx, b.ID)
	if err != nil {
		return nil, err
	}
	changes := datadiff.Changes{}
	for _, r := range held {
		if r.status != Active || s.termsOf(r.name).Branch != offering.Copied {
			continue
		}
		var before *datadiff.Content
		if b.isFormer() {
			before, err = s.contentOf(ctx, parent, r.name)
		} else {
			before, err = s.baseline(ctx, r.share)
		}
		if err != nil {
			return nil, err
		}
		after, err := s.contentOf(ctx, b, r.name)
		if err != nil {
			return nil, err
		}
		if change, differ := datadiff.Compare(r.name, before, after); differ {
			changes = append(changes, change)
		}
	}
	return changes, nil
}
