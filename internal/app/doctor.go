package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/lifecycle"
	"drawbridge/internal/project"
	"drawbridge/internal/project/link"
	"drawbridge/internal/project/route"
	"drawbridge/internal/project/source"
	"drawbridge/internal/secret"
)

// A Severity is how bad a finding is, or how a check came out.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Passed  Severity = "passed"
	Skipped Severity = "skipped"
	Healthy Severity = "healthy"
)

// A Report is the health of a project, in the shape of CocoFrame's doctor.
type Report struct {
	Framework       string       `json:"framework"`
	ContractVersion int          `json:"contractVersion"`
	Mode            string       `json:"mode"`
	Strict          bool         `json:"strict"`
	Status          Severity     `json:"status"`
	Project         string       `json:"project"`
	Checks          []Check      `json:"checks"`
	Diagnostics     []Diagnostic `json:"diagnostics"`
	Summary         Summary      `json:"summary"`
	Truncated       bool         `json:"truncated"`
}

// A Check is one part of an examination.
type Check struct {
	ID     string   `json:"id"`
	Status Severity `json:"status"`
}

// A Diagnostic is one finding, with its remedy.
type Diagnostic struct {
	Code       fault.Code `json:"code"`
	Severity   Severity   `json:"severity"`
	Category   string     `json:"category"`
	Message    string     `json:"message"`
	Evidence   []string   `json:"evidence"`
	Suggestion string     `json:"suggestion"`
}

// A Summary counts the checks by how they came out, and the links.
type Summary struct {
	Checks          int `json:"checks"`
	Passed          int `json:"passed"`
	Warning         int `json:"warning"`
	Error           int `json:"error"`
	Skipped         int `json:"skipped"`
	Links           int `json:"links"`
	VerifiedLinks   int `json:"verifiedLinks"`
	UnverifiedLinks int `json:"unverifiedLinks"`
}

// MaxDiagnostics is how many findings of one check a report lists.
const MaxDiagnostics = 1000

// A patient is what the examinations look at.
type patient struct {
	gate     *gate.Gate
	tree     *source.Tree
	apps     []route.App
	links    []link.Result
	problems []source.Problem
	records  []lifecycle.Record
	troubles []gate.Trouble
}

// examinations are the doctor's checks. A deep one runs only when asked for.
var examinations = []struct {
	id      string
	deep    bool
	records bool // it reads what Drawbridge keeps outside the project
	run     func(*patient) []Diagnostic
}{
	{id: "project.policy", run: brokenPolicy},
	{id: "project.files", run: unreadableFiles},
	{id: "project.routes", run: clashingRoutes},
	{id: "project.links", run: brokenLinks},
	{id: "lifecycle.artifacts", records: true, run: brokenArtifacts},
	{id: "drawbridge.records", records: true, run: brokenRecords},
	{id: "project.unverified", run: unverifiedLinks, deep: true},
}

// Rigour says how far a diagnosis goes.
type Rigour struct {
	Deep     bool // also list the links that cannot be verified
	Strict   bool // a warning makes the status an error
	Thorough bool // also check the whole history, and search the project for a write's traces
	InView   bool // skip the records, which a view hides
}

// Diagnose examines a project without running it.
func Diagnose(ctx context.Context, g *gate.Gate, rigour Rigour) (*Report, error) {
	tree, err := project.Of(g.Workspace).Tree(ctx)
	if err != nil {
		return nil, err
	}
	p := &patient{gate: g, tree: tree, apps: route.Apps(tree)}
	p.links, p.problems = link.All(tree)
	if !rigour.InView {
		p.troubles = Troubles(ctx, g, rigour.Thorough)
		if p.records, err = lifecycle.Records(ctx, g, lifecycle.All, ""); err != nil && len(p.troubles) == 0 {
			return nil, err
		}
	}
	r := &Report{
		Framework: "unknown", ContractVersion: 1, Mode: "default", Strict: rigour.Strict, Status: Healthy, Project: ".",
		Diagnostics: []Diagnostic{},
	}
	if len(p.apps) > 0 {
		r.Framework = p.apps[0].Framework
	}
	if rigour.Deep {
		r.Mode = "deep"
	}
	for _, e := range examinations {
		if e.deep && !rigour.Deep || e.records && rigour.InView {
			r.Checks = append(r.Checks, Check{e.id, Skipped})
		} else {
			r.add(e.id, e.run(p))
		}
	}
	r.sum(p.links)
	slices.SortStableFunc(r.Diagnostics, func(a, b Diagnostic) int { return cmp.Compare(a.Severity, b.Severity) })
	return r, ctx.Err()
}

func (r *Report) add(id string, found []Diagnostic) {
	check := Check{id, Passed}
	for i, d := range found {
		if check.Status != Error {
			check.Status = d.Severity
		}
		if i == MaxDiagnostics {
			r.Truncated = true
			break
		}
		d.Category, _, _ = strings.Cut(id, ".")
		d.Message = secret.Redact(d.Message)
		r.Diagnostics = append(r.Diagnostics, d)
	}
	r.Checks = append(r.Checks, check)
}

func (r *Report) sum(links []link.Result) {
	checks, statuses := map[Severity]int{}, map[link.Status]int{}
	for _, c := range r.Checks {
		checks[c.Status]++
	}
	for _, l := range links {
		statuses[l.Status]++
	}
	r.Summary = Summary{
		len(r.Checks), checks[Passed], checks[Warning], checks[Error], checks[Skipped], len(links), statuses[link.Verified],
		statuses[link.Unverified],
	}
	if checks[Error] > 0 || r.Strict && checks[Warning] > 0 {
		r.Status = Error
	} else if checks[Warning] > 0 {
		r.Status = Warning
	}
}

func diagnostic(severity Severity, f *fault.Error, evidence ...string) Diagnostic {
	return Diagnostic{Code: f.Code, Severity: severity, Message: f.Message, Evidence: evidence, Suggestion: f.Next}
}

func place(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

func brokenPolicy(p *patient) []Diagnostic {
	if _, err := policy.Load(p.gate.Workspace); err != nil {
		return []Diagnostic{diagnostic(Error, fault.From(err), policy.File)}
	}
	return nil
}

func unreadableFiles(p *patient) (found []Diagnostic) {
	_, ofPackages := route.Packages(p.tree)
	problems := slices.Concat(ofPackages, p.problems)
	for _, app := range p.apps {
		problems = append(problems, app.Problems...)
	}
	slices.SortStableFunc(problems, func(a, b source.Problem) int { return strings.Compare(a.File, b.File) })
	for _, problem := range slices.CompactFunc(problems, func(a, b source.Problem) bool { return a.File == b.File }) {
		at := place(problem.File, problem.Line)
		f := fault.New(fault.Unreadable, "%s cannot be understood: %s", at, problem.Message).
			Then("correct it, or have git ignore it; until then its routes and links are not known")
		found = append(found, diagnostic(Warning, f, at))
	}
	return found
}

func clashingRoutes(p *patient) (found []Diagnostic) {
	for _, app := range p.apps {
		for _, c := range app.Clashes() {
			first, second := place(c.First.File, c.First.Line), place(c.Second.File, c.Second.Line)
			f := fault.New(fault.RouteDuplicate, "%s and %s both answer %s", first, second, c.Second.Pattern).
				Then("remove one, or give it another path")
			found = append(found, diagnostic(Error, f, first, second))
		}
	}
	return found
}

func brokenLinks(p *patient) (found []Diagnostic) {
	// Dead links come first, so that the limit never leaves only the lesser ones.
	for _, kind := range []struct {
		status   link.Status
		severity Severity
	}{{link.Dead, Error}, {link.Inert, Warning}} {
		for _, r := range p.links {
			if r.Status == kind.status && len(found) <= MaxDiagnostics {
				found = append(found, diagnostic(kind.severity, r.Fault(), place(r.File, r.Line)))
			}
		}
	}
	return found
}

func unverifiedLinks(p *patient) (found []Diagnostic) {
	for _, r := range p.links {
		if r.Status == link.Unverified && r.Kind != link.ToExternal && r.Target != link.Computed &&
			len(found) <= MaxDiagnostics {
			at := place(r.File, r.Line)
			f := fault.New(fault.LinkUnverified, "%s links to %q, which is unverified: %s", at, r.Shown(), r.Why).
				Then("follow it in the running app")
			found = append(found, diagnostic(Warning, f, at))
		}
	}
	return found
}
