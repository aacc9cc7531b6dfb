package qa

import (
	"context"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/capture"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

const maxPages = 20

// Options say what a run does.
type Options struct {
	URLs []string
	// Gates, if any, are run in place of the usual ones.
	Gates []string
	// Output gets what the project's checks print. It is not kept.
	Output *os.File
	// Starting, if set, hears of each step.
	Starting func(step string)
}

// Run runs the project's checks, looks at the pages, and seals the results. It
// makes the plan if there is none. With a record, an error says what could not
// be tried; a check that was tried and failed is in the record.
func Run(ctx context.Context, w *workspace.Workspace, name string, o Options) (*Record, error) {
	if o.Starting == nil {
		o.Starting = func(string) {}
	}
	if len(o.URLs) > maxPages {
		return nil, fault.New(fault.InvalidInput, "%d pages are over the limit of %d", len(o.URLs), maxPages).Then("give the rest in another run")
	}
	for _, address := range o.URLs {
		if _, err := capture.ParseURL(address); err != nil {
			return nil, err
		}
	}
	r, err := begin(ctx, w, name, "")
	if err != nil {
		return nil, err
	}
	for _, id := range o.Gates {
		if i := index(r.Gates, id); i < 0 || r.subject.check(r.Gates[i]).argv == nil {
			return nil, fault.New(fault.InvalidInput, "there is no gate %.60q with a script to run", id).Then("the gates are: %s", strings.Join(ids(r.Gates), ", "))
		}
	}
	// The pages come first, since a build can pull files from under a running server.
	var untried []error
	if len(o.URLs) > 0 {
		untried = append(untried, r.look(ctx, o))
	}
	for _, g := range r.Gates {
		if c := r.subject.check(g); ctx.Err() == nil && (slices.Contains(o.Gates, g.ID) || len(o.Gates) == 0 && c.usual) {
			untried = append(untried, r.runGate(ctx, g, c, o))
		}
	}
	if ctx.Err() != nil {
		return nil, fault.New(fault.Cancelled, "the run was interrupted")
	}
	// The results are for the files as they were before; see whether they still are.
	after, err := open(ctx, w, r.Feature.ID, "")
	if err != nil {
		return nil, err
	}
	if changed := after.subject.changedSince(r.subject.files); len(changed) > 0 {
		untried = append(untried, fault.New(fault.Conflict, "%s changed during the run, so its results are stale", some(changed, 3)).
			Then("run it again; list what the checks write in .gitignore"))
	}
	if err := after.save(ctx); err != nil {
		return nil, err
	}
	return after, errors.Join(untried...)
}

func (r *Record) runGate(ctx context.Context, g Gate, c check, o Options) error {
	o.Starting(strings.Join(c.argv, " "))
	start := time.Now()
	status, untried := c.run(ctx, r.store.w.Dir(), o.Output)
	g.Status, g.ExitCode, g.DurationMs, g.UpdatedAt = Passed, &status, new(time.Since(start).Milliseconds()), artifact.Now()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case untried != nil:
		g.Status, g.ExitCode = Blocked, nil
	case status != 0:
		g.Status = Failed
	}
	return errors.Join(untried, r.sealResult(ctx, nil, func(e *evidence) {
		e.Gates = put(e.Gates, gateResult{g, c.definition, r.subject.basis})
	}))
}

// look adds to the pages that were seen of the same files, so that a good page
// does not wipe out a bad one.
func (r *Record) look(ctx context.Context, o Options) error {
	pages, pngs, untried := r.inspect(ctx, o)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(untried, r.sealResult(ctx, pngs, func(e *evidence) {
		seen := &browserResult{At: artifact.Now(), Basis: r.subject.basis}
		if e.Browser != nil && e.Browser.Basis == seen.Basis {
			seen.Pages = slices.DeleteFunc(e.Browser.Pages, func(old Page) bool {
				return slices.ContainsFunc(pages, func(p Page) bool { return route(p.URL) == route(old.URL) })
			})
		}
		if seen.Pages = append(seen.Pages, pages...); untried != nil {
			seen.Blocked = secret.Redact(fault.From(untried).Message)
		}
		e.Browser = seen
	}))
}

// route leaves out the port, which a development server changes at will.
func route(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	return u.RequestURI() + "#" + u.Fragment
}

func (r *Record) inspect(ctx context.Context, o Options) (pages []Page, pngs [][]byte, err error) {
	config, err := r.store.w.Home().Config()
	if err != nil {
		return nil, nil, err
	}
	browser, err := capture.Start(ctx, config.Browser)
	if err != nil {
		return nil, nil, err
	}
	defer browser.Close()
	for _, address := range o.URLs {
		o.Starting("Chromium on " + address)
		seen, err := browser.Inspect(ctx, address)
		if err != nil {
			return pages, pngs, err
		}
		page := Page{URL: secret.Redact(address), Findings: seen.Findings, Unmeasured: seen.Unmeasured}
		for _, shot := range seen.Shots {
			page.Shots, pngs = append(page.Shots, Shot{shot.String(), blob.Hash(shot.PNG)}), append(pngs, shot.PNG)
		}
		pages = append(pages, page)
	}
	return pages, pngs, nil
}
