package tenancy

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
)

// A branch is an ephemeral tenant whose resources are copies of its parent's. So it is
// served, capped, backed up and swept as any tenant is. Its parent's key manages it.

// MaxBranches is how many branches a tenant can have, its former data included.
const MaxBranches = 64

// formerPrefix begins the name of a branch that holds what a promotion replaced.
const formerPrefix = "former-"

func noBranch(name string) error {
	return offering.Refuse(http.StatusNotFound, "branch_not_found",
		"this tenant has no branch %.64q; it may have expired", name)
}

func isRefusal(err error, code string) bool {
	refusal, refused := errors.AsType[*offering.Refusal](err)
	return refused && refusal.Code == code
}

// live matches the branches of $1 that have not expired by $2.
const live = `parent = $1 AND status IN ('active', 'paused') AND expires_at > $2`

func (s *Service) branch(ctx context.Context, parent Tenant, name string) (Tenant, error) {
	if !plain(name) {
		return Tenant{}, offering.Invalid("a branch's name is 1 to 128 letters, digits, dashes and underscores")
	}
	b, err := s.read(ctx, live+` AND branch = $3`, parent.ID, time.Now().UnixMilli(), name)
	if errors.Is(err, sql.ErrNoRows) {
		err = noBranch(name)
	}
	return b, err
}

// workBranch refuses former data, which nothing but a restore may touch.
func (s *Service) workBranch(ctx context.Context, parent Tenant, name string) (Tenant, error) {
	if strings.HasPrefix(name, formerPrefix) {
		return Tenant{}, offering.Invalid("names that begin with %q are the hub's own; choose another", formerPrefix)
	}
	return s.branch(ctx, parent, name)
}

// Branches lists a tenant's, the newest first.
func (s *Service) Branches(ctx context.Context, parent Tenant) ([]backend.Branch, error) {
	type row struct {
		name, resource   string
		created, expires int64
	}
	rows, err := store.All(ctx, s.db, func(r *row) []any { return []any{&r.name, &r.resource, &r.created, &r.expires} }, `
		SELECT branch, COALESCE(r.name, ''), created_at, expires_at FROM (SELECT * FROM tenants WHERE `+live+`) t
		LEFT JOIN resources r ON r.tenant = t.id AND r.status = 'active'
		WHERE t.id NOT IN (SELECT former FROM promotions) ORDER BY created_at DESC, branch, r.name`,
		parent.ID, time.Now().UnixMilli())
	branches := []backend.Branch{}
	for i, r := range rows {
		if i == 0 || r.name != rows[i-1].name {
			branches = append(branches, backend.Branch{
				Name: r.name, Former: strings.HasPrefix(r.name, formerPrefix), Resources: []string{},
				CreatedAt: time.UnixMilli(r.created).UTC(), ExpiresAt: time.UnixMilli(r.expires).UTC(),
			})
		}
		if b := &branches[len(branches)-1]; r.resource != "" {
			b.Resources = append(b.Resources, r.resource)
		}
	}
	return branches, err
}

// addBranch needs the parent's lock.
func (s *Service) addBranch(
	ctx context.Context, parent Tenant, name, status string, life time.Duration,
) (Tenant, error) {
	now := time.Now()
	var count int
	err := s.db.QueryRowContext(ctx, `SELECT COUNT(*) FROM tenants WHERE `+live,
		parent.ID, now.UnixMilli()).Scan(&count)
	if err != nil {
		return Tenant{}, err
	} else if count >= MaxBranches {
		return Tenant{}, offering.Refuse(http.StatusConflict, "too_many_branches",
			"this tenant has %d branches, which is the most; `drawbridge gc` lists the views that hold them", count)
	}
	id := "b-" + random(24)
	k := s.newKeys(id)
	_, err = s.db.ExecContext(ctx, `
		INSERT INTO tenants (id, management_hash, application_hash, sealed_keys, lifecycle, status,
			account, pause_reason, created_at, expires_at, remove_at, parent, branch)
		VALUES ($1, $2, $3, $4, 'ephemeral', $5, '', '', $6, $7, $7, $8, $9)`,
		id, s.db.Hash(k.management), s.db.Hash(k.application), k.sealed, status,
		now.UnixMilli(), now.Add(life).UnixMilli(), parent.ID, name)
	if err != nil {
		return Tenant{}, err
	}
	return s.Tenant(ctx, id)
}

// UseBranch returns the way into one resource of a branch, and first makes whichever is
// missing. The copy is of the branch called from, if that has the resource, or else of the parent.
func (s *Service) UseBranch(
	ctx context.Context, parent Tenant, name, from, resource string,
) (backend.BranchAccess, error) {
	o, err := s.Offering(resource)
	if err == nil {
		err = s.running(ctx, parent)
	}
	if err == nil && o.Terms().Branch == offering.Withheld {
		err = offering.NotOnABranch(resource)
	}
	if err != nil {
		return backend.BranchAccess{}, err
	}
	b, res, err := s.inBranch(ctx, parent, name, resource)
	if isRefusal(err, "branch_not_found") || isRefusal(err, "not_provisioned") {
		err = s.changeSlowly(ctx, parent.ID, func(ctx context.Context, parent Tenant, _ []record) error {
			return s.fillBranch(ctx, parent, name, from, resource)
		})
		if err == nil {
			b, res, err = s.inBranch(ctx, parent, name, resource)
		}
	}
	if err != nil {
		return backend.BranchAccess{}, err
	}
	keys, err := s.Credentials(ctx, b)
	access := backend.BranchAccess{TenantID: b.ID, ApplicationKey: keys.ApplicationKey}
	if native, ok := o.(offering.Native); ok {
		access.Connection = native.ConnectionString(res)
	}
	return access, errors.Join(err, s.renew(ctx, b))
}

func (s *Service) inBranch(
	ctx context.Context, parent Tenant, name, resource string,
) (b Tenant, res offering.Resource, err error) {
	if b, err = s.workBranch(ctx, parent, name); err != nil {
		return b, res, err
	}
	if err := s.running(ctx, b); err != nil {
		return b, res, err
	}
	res, err = s.serving(ctx, b, resource)
	return b, res, err
}

func (s *Service) fillBranch(ctx context.Context, parent Tenant, name, from, resource string) error {
	b, _, err := s.inBranch(ctx, parent, name, resource)
	if err == nil {
		return nil // another request was first
	}
	source, err := s.active(ctx, parent, resource)
	if err != nil {
		return err
	}
	if _, sibling, err := s.inBranch(ctx, parent, from, resource); err == nil {
		source = sibling
	} else if from != "" && !isRefusal(err, "branch_not_found") && !isRefusal(err, "not_provisioned") {
		return err
	}
	if b.ID == "" {
		if b, err = s.addBranch(ctx, parent, name, Active, backend.BranchLife); err != nil {
			return err
		}
	}
	_, err = s.copyInto(ctx, b, resource, source)
	return s.failure(ctx, "copy", share{b.ID, resource}, err)
}

// RenewBranch keeps a branch from expiring.
func (s *Service) RenewBranch(ctx context.Context, parent Tenant, name string) error {
	b, err := s.workBranch(ctx, parent, name)
	if err != nil {
		return err
	}
	return s.renew(ctx, b)
}

func (s *Service) renew(ctx context.Context, b Tenant) error {
	until := time.Now().Add(backend.BranchLife)
	if until.Sub(b.ExpiresAt) < time.Hour {
		return nil
	}
	_, err := s.db.ExecContext(ctx, `UPDATE tenants SET expires_at = $2, remove_at = $2 WHERE id = $1`,
		b.ID, until.UnixMilli())
	return err
}

// DropBranch destroys a branch and its data. It can be repeated.
func (s *Service) DropBranch(ctx context.Context, parent Tenant, name string) error {
	b, err := s.workBranch(ctx, parent, name)
	if isRefusal(err, "branch_not_found") {
		return nil
	} else if err != nil {
		return err
	}
	return s.Delete(ctx, b)
}

// BranchStatus is the parent's [Status] as a branch's user finds it. The branch need not exist yet.
func (s *Service) BranchStatus(ctx context.Context, parent Tenant, name string) (Status, error) {
	status, err := s.Status(ctx, parent)
	if err != nil {
		return status, err
	}
	status.Summary.Branch = name
	status.Notifications = append(status.Notifications, Notification{
		"branch", "this is a private branch of the tenant: its data becomes the real one only if the person promotes it",
	})
	b, err := s.workBranch(ctx, parent, name)
	if isRefusal(err, "branch_not_found") {
		return status, nil
	} else if err != nil {
		return status, err
	}
	own, err := s.Status(ctx, b)
	maps.Copy(status.BucketUsage, own.BucketUsage)
	status.Summary.Status = b.Status
	status.Notifications = append(status.Notifications, own.Notifications...)
	return status, err
}
