// Package branch gives a guarded view a private copy of its project's tenant.
//
// A command finds a [backend.StandIn] in its dotenv files, which leads to two ports in the
// view. They are served from outside, where the keys are, and reach nothing but the
// view's branch. The hub copies a resource when the first request for it arrives.
package branch

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"drawbridge/internal/backend"
	"drawbridge/internal/backend/credentials"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sandbox/egress"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/loopback"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/tenant"
	"drawbridge/internal/tenant/hubs"
	"drawbridge/internal/tenant/remote"
	"drawbridge/internal/workspace"
)

// A Branch serves one turn. The nil one is that of a project without a tenant.
type Branch struct {
	// StandIn is nil if the view cannot have a branch.
	StandIn *backend.StandIn

	project    *workspace.Workspace
	root       string // the folder that has the tenant's credentials
	view, from string
	probed     chan struct{} // nil unless the hub is being asked whether it has branches

	mu      sync.Mutex // over the rest
	ways    map[string]way
	noted   bool
	trouble error // why the latest attempt to reach the branch failed
}

// rootOf returns the folder of a project's credentials, or "" if it has no tenant.
func rootOf(project *workspace.Workspace) string {
	for _, dir := range []string{project.Dir(), project.Top()} {
		if _, err := os.Lstat(filepath.Join(dir, credentials.Name)); !errors.Is(err, fs.ErrNotExist) {
			return dir
		}
	}
	return ""
}

// HasTenant reports whether a project has real data to protect.
func HasTenant(project *workspace.Workspace) bool { return rootOf(project) != "" }

// Open readies the branch of a guarded view, and waits for no hub if the project has its
// settings. The branch starts from that of the view called from, if there is one.
func Open(ctx context.Context, project *workspace.Workspace, view, from string, mode network.Mode) *Branch {
	root := rootOf(project)
	if root == "" {
		return nil
	}
	b := &Branch{project: project, root: root, view: view, from: from, ways: map[string]way{}}
	b.StandIn, b.trouble = b.standIn(mode)
	switch {
	case b.trouble != nil:
	case !tenant.HasSettings(root):
		b.trouble = b.addSettings(ctx)
	case !hubs.IsEmbedded(project.Home(), b.StandIn.Hub): // which starts when it is needed
		b.probed = make(chan struct{})
		go b.probe(ctx)
	}
	return b
}

func (b *Branch) standIn(mode network.Mode) (*backend.StandIn, error) {
	file, err := credentials.Read(b.root)
	if err != nil {
		return nil, err
	}
	key, err := b.project.Home().Key()
	if err != nil {
		return nil, err
	}
	s := &backend.StandIn{
		Tenant: file.TenantID, Hub: file.Hub(),
		Edge:     sandbox.ServiceAddress(b.view, sandbox.EdgeService).String(),
		Postgres: sandbox.ServiceAddress(b.view, sandbox.PostgresService).String(),
		Pass:     secret.PassPrefix + key.Digest("branch", b.view)[:secret.MaskDigits],
	}
	switch {
	case s.Hub == credentials.Service:
		return nil, errors.New("the tenant is on Cohesivity's service, which has no branches")
	case mode == network.Offline && !loopback.Host(hubURL(s).Hostname()):
		return nil, errors.New("the view is offline, and the tenant's hub is on another machine")
	}
	return s, nil
}

func hubURL(s *backend.StandIn) *url.URL {
	u, _ := url.Parse(s.Hub) // as reading the credentials has
	return u
}

// addSettings gives the view the file that `tenant env` would have written.
func (b *Branch) addSettings(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	t, err := tenant.Open(ctx, b.root)
	if err != nil {
		return err
	}
	b.StandIn.File, _ = paths.Inside(b.project.Top(), filepath.Join(b.root, tenant.EnvFile))
	b.StandIn.Lines, err = t.SettingsOf(ctx, b.StandIn)
	return err
}

// probe finds out, while the command runs, whether the result has to say that the hub is down.
func (b *Branch) probe(ctx context.Context) {
	defer close(b.probed)
	hub, err := hubOf(ctx, b.root)
	if err == nil {
		_, err = hub.Branches(ctx)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.ways) == 0 && b.trouble == nil && ctx.Err() == nil {
		b.trouble = err
	}
}

// Hub returns a client with the management key of a project's tenant.
func Hub(ctx context.Context, project *workspace.Workspace) (remote.Client, error) {
	return hubOf(ctx, cmp.Or(rootOf(project), project.Dir()))
}

func hubOf(ctx context.Context, root string) (remote.Client, error) {
	t, err := tenant.Open(ctx, root)
	if err != nil {
		return remote.Client{}, err
	}
	return t.Hub(), nil
}

// Trouble says in a sentence why the view could not use its branch, or is "".
func (b *Branch) Trouble() string {
	if b == nil {
		return ""
	}
	if b.probed != nil {
		select {
		case <-b.probed:
		case <-time.After(200 * time.Millisecond):
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.trouble == nil {
		return ""
	}
	return "the view could not have a branch of the tenant's data, and the real keys stayed masked: " +
		b.trouble.Error()
}

// Services are the view's ways to its branch.
func (b *Branch) Services() []egress.Service {
	hub := hubURL(b.StandIn)
	edge := egress.Service{Address: netip.MustParseAddrPort(b.StandIn.Edge), Handler: b.edge()}
	postgres := egress.Service{Address: netip.MustParseAddrPort(b.StandIn.Postgres), Serve: b.servePostgres}
	if !loopback.Host(hub.Hostname()) {
		edge.Leads, _ = network.EndpointOf(hub) // it is an https URL
		postgres.Leads = edge.Leads
	}
	// The addresses of uploaded files name the hub itself.
	twin := edge
	twin.Address, _ = netip.ParseAddrPort(strings.Replace(hub.Host, "localhost", "127.0.0.1", 1))
	if hub.Scheme == "http" && twin.Address.Addr().Is4() && twin.Address.Port() >= 1024 && sandbox.NeedsNamespaces() {
		return []egress.Service{edge, postgres, twin}
	}
	return []egress.Service{edge, postgres}
}

// A way leads to one of the branch's resources.
type way struct {
	backend.BranchAccess
	hub   string
	found time.Time
}

// wayLife is short, since a promotion takes a resource from the branch, and the hub may have been restarted.
const wayLife = time.Second

func (b *Branch) wayTo(ctx context.Context, resource string) (way, error) {
	b.mu.Lock()
	w := b.ways[resource]
	var err error
	if !b.noted {
		err = note(b.project, b.view, b.root)
		b.noted = err == nil
	}
	b.mu.Unlock()
	if time.Since(w.found) < wayLife {
		return w, nil
	}
	var hub remote.Client
	if err == nil {
		hub, err = hubOf(ctx, b.root)
	}
	if err == nil {
		w.BranchAccess, err = hub.UseBranch(ctx, b.view, b.from, resource)
	}
	w.hub = hub.URL
	w.found = time.Now()

	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.ways[resource] = w
	}
	// These refusals are of one resource, and say nothing of the branch.
	ofResource := slices.ContainsFunc([]string{"not_provisioned", "not_offered", "not_on_a_branch", "claim_required"},
		func(code string) bool { return remote.IsRefusal(err, code) })
	if ctx.Err() == nil && !ofResource {
		b.trouble = err
	}
	return w, err
}
