// Package tenant is a project's side of a backend: it creates the project's
// tenant, and manages it with the keys in .cohesivity. What it returns holds no
// key, and may be shown to a model.
package tenant

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"regexp"
	"sync"

	"drawbridge/internal/backend"
	"drawbridge/internal/backend/credentials"
	"drawbridge/internal/home"
	"drawbridge/internal/tenant/hubs"
	"drawbridge/internal/tenant/remote"
)

// A Tenant is a project's tenant, on a hub that may have its keys. Open one for
// each operation.
type Tenant struct {
	root   string
	home   *home.Home // nil in a view
	file   credentials.File
	client remote.Client
}

// Open reads the credentials of the project in root. In a guarded view, it opens the view's branch.
func Open(ctx context.Context, root string) (*Tenant, error) {
	if address := BranchURL(); address != "" {
		return openBranch(ctx, root, address)
	}
	file, err := credentials.Read(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, backend.Fail(backend.TenantNotAvailable,
			"%s has no %s; call create_tenant, or run `drawbridge tenant create`", root, credentials.Name)
	} else if err != nil {
		return nil, backend.Fail(backend.TenantNotAvailable, "%v", err)
	}
	h, err := home.Find()
	if err != nil {
		return nil, err
	}
	t := &Tenant{root, h, file, remote.Client{Bearer: file.ManagementKey, Secrets: file.Secrets()}}
	if t.client.URL, err = hubs.For(ctx, h, file.HubURL); err != nil {
		return nil, backend.Fail(backend.TenantNotAvailable, "%s", t.client.Hide(err.Error()))
	}
	return t, nil
}

// ID names the tenant.
func (t *Tenant) ID() string { return t.file.TenantID }

// Hub returns a client that bears the tenant's management key.
func (t *Tenant) Hub() remote.Client { return t.client }

// A State is the part of a status that every hub has.
type State struct {
	Summary struct {
		Lifecycle string
		Status    string
		ExpiresAt string `json:"expires_at"`
	} `json:"account"`
	Resources []struct {
		Name   string `json:"resource_name"`
		Status string
	}
	Usage map[string]struct {
		Requests int64 `json:"requests_used_all_time"`
		Stored   int64 `json:"storage_used_bytes"`
		Today    *struct {
			Unit        string
			Used, Limit int64
		}
	} `json:"bucket_usage"`
	Notifications []struct{ Message string }
}

// Status returns tenant_status's result.
func (t *Tenant) Status(ctx context.Context) (json.RawMessage, error) {
	answer, err := t.client.Status(ctx)
	if err != nil {
		return nil, err
	}
	return t.hidden(backend.StatusResult(t.ID(), answer))
}

// State is [Tenant.Status], decoded.
func (t *Tenant) State(ctx context.Context) (State, error) {
	var result struct{ Status State }
	status, err := t.Status(ctx)
	if err == nil && json.Unmarshal(status, &result) != nil {
		err = backend.Fail(backend.OperationFailed,
			"the hub's status has a shape that Drawbridge does not know; `drawbridge tenant status --json` shows it")
	}
	return result.Status, err
}

// Provision returns provision_resource's result.
func (t *Tenant) Provision(ctx context.Context, args backend.Arguments) (json.RawMessage, error) {
	answer, err := t.client.Provision(ctx, args)
	if err != nil {
		return nil, err
	}
	return t.hidden(backend.ProvisionResult(args, answer))
}

// A Claim is claim_tenant's result.
type Claim struct {
	TenantID    string `json:"tenant_id"`
	ApprovalURL string `json:"approval_url"`
}

// Claim asks for the link at which the person claims the tenant.
func (t *Tenant) Claim(ctx context.Context) (Claim, error) {
	var claim Claim
	answer, err := t.client.Claim(ctx)
	if err != nil {
		return claim, err
	}
	// Checked once it is hidden, a link that holds a key is no claim page.
	result, err := t.hidden(backend.ClaimResult(t.client.URL, t.ID(), answer))
	if err == nil {
		result, err = backend.ClaimResult(t.client.URL, t.ID(), result)
	}
	if err != nil {
		return claim, err
	}
	err = json.Unmarshal(result, &claim)
	return claim, err
}

// Embedded reports whether the tenant is on the user's embedded hub.
func (t *Tenant) Embedded() bool { return t.home != nil && hubs.IsEmbedded(t.home, t.client.URL) }

// Approve completes a claim on the embedded hub. The person must have confirmed it.
func (t *Tenant) Approve(ctx context.Context, claim Claim) error {
	if err := t.client.Approve(ctx, claim.ApprovalURL); err != nil {
		return err
	}
	state, err := t.State(ctx)
	if err == nil && state.Summary.Lifecycle != "claimed" {
		return backend.Fail(backend.OperationFailed, "this hub wants an account for a claim; open %s",
			claim.ApprovalURL)
	}
	return err
}

// Feedback sends text once, and nothing else.
func (t *Tenant) Feedback(ctx context.Context, text string) error {
	return t.client.Feedback(ctx, text)
}

// hidden removes the project's own keys even where they lack their prefix.
func (t *Tenant) hidden(result json.RawMessage, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return json.RawMessage(t.client.Hide(string(result))), nil
}

// A Page is one of a hub's public documents.
type Page struct {
	URL         string `json:"url"`
	ContentType string `json:"contentType"`
	Text        string `json:"text"`
}

// Pages are full of placeholders that the usual filter would take for keys.
var wholeKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:coh_(?:man|app)|mcp_(?:at|rt|ac))_[\w-]{20,}`)
})

// Documentation reads a page from the user's hub. It needs no project; if root
// has credentials, they serve only to be kept out of the page.
func Documentation(ctx context.Context, root string, args backend.Arguments) (Page, error) {
	h, err := home.Find()
	if err != nil {
		return Page{}, err
	}
	file, _ := credentials.Read(root)
	client := remote.Client{URL: BranchURL(), Secrets: file.Secrets()}
	if client.URL == "" {
		if client.URL, err = hubs.Chosen(ctx, h); err != nil {
			return Page{}, err
		}
	}
	text, err := client.Page(ctx, args)
	if failure, ok := errors.AsType[*backend.Failure](err); ok {
		failure.Code = backend.CallFailed
	}
	return Page{client.URL + args.Page, "text/markdown", client.Hide(wholeKey().ReplaceAllString(text, "[redacted]"))}, err
}
