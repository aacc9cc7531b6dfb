package link

import (
	"fmt"
	"net/url"
	"path"
	"strings"
	"sync"

	"drawbridge/internal/fault"
	"drawbridge/internal/project/source"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/clip"
)

// A Status is what is known of a link.
type Status int

// The statuses.
const (
	Unverified Status = iota
	Verified
	Dead
	Inert
)

// A Kind is what a link leads to.
type Kind string

// The kinds.
const (
	ToRoute    Kind = "internal-route"
	ToAnchor   Kind = "internal-anchor"
	ToAPI      Kind = "api"
	ToAsset    Kind = "asset"
	ToFile     Kind = "file"
	ToExternal Kind = "external"
)

// A Result is a link of one file, and where it leads.
type Result struct {
	File string
	Link
	Status Status
	Kind   Kind
	// Found is the file that answers a verified link.
	Found string
	// Why says what keeps it from being verified.
	Why string

	nearest func() string // costs a search, so it waits to be asked for
}

// Broken reports whether the link certainly leads nowhere.
func (r Result) Broken() bool { return r.Status == Dead || r.Status == Inert }

// Shown is the target as it may be shown: short, and without secrets.
func (l Link) Shown() string { return clip.Runes(secret.Redact(l.Target), 200) }

// Fault describes a broken link, and how to mend it.
func (r Result) Fault() *fault.Error {
	place := fmt.Sprintf("%s:%d links to %q", r.File, r.Line, r.Shown())
	if r.Status == Inert {
		return fault.New(fault.Inert, "%s, which goes nowhere", place).
			Then("link to a real destination, or use a button")
	}
	message := place + ", but " + r.Why
	if near := r.nearest(); near != "" {
		message += " (nearest: " + near + ")"
	}
	return fault.New(fault.LinkMissing, "%s", message).Then("correct the link, or add what it leads to")
}

func unverified(format string, args ...any) Result { return Result{Why: fmt.Sprintf(format, args...)} }

func dead(why string, nearest func() string) Result {
	return Result{Status: Dead, Why: why, nearest: nearest}
}

// A Checker follows links in one tree. It is not for concurrent use.
type Checker struct{ site func() (*site, error) }

// NewChecker returns a checker that asks for the tree once a link needs it.
func NewChecker(tree func() (*source.Tree, error)) *Checker {
	return &Checker{sync.OnceValues(func() (*site, error) {
		t, err := tree()
		if err != nil {
			return nil, err
		}
		return newSite(t), nil
	})}
}

// Check follows a link of the named file.
func (c *Checker) Check(file string, l Link) (Result, error) {
	r, settled := onItsFace(l)
	if !settled {
		s, err := c.site()
		if err != nil {
			return r, err
		}
		r = s.follow(file, addressOf(l))
	}
	if r.Broken() && l.doubt != "" {
		r = unverified("%s", l.doubt)
	}
	r.File = file
	r.Link = l
	return r, nil
}

// onItsFace settles the links that need no knowledge of the project.
func onItsFace(l Link) (_ Result, settled bool) {
	target := strings.TrimSpace(l.Target)
	scheme, _, hasScheme := strings.Cut(target, ":")
	switch {
	case target == "#" || hasScheme && strings.EqualFold(scheme, "javascript"):
		return Result{Status: Inert}, true
	case strings.HasPrefix(target, "//") || hasScheme && scheme != "" && !strings.ContainsAny(scheme, "/?#{<$"):
		return Result{Kind: ToExternal, Why: "it is external"}, true
	case templated(target):
		return unverified("it is computed"), true
	case target == "" || target[0] == '?' && !strings.Contains(target, "#"):
		return unverified("it stays on whichever page shows it"), true
	}
	return Result{}, false
}

// An address is a target within the project. Its path is still percent-encoded.
type address struct{ path, fragment, tag string }

func addressOf(l Link) address {
	rest, fragment, _ := strings.Cut(strings.TrimSpace(l.Target), "#")
	rest, _, _ = strings.Cut(rest, "?")
	return address{rest, unescape(fragment), l.tag}
}

// from returns a relative address as a browser resolves it, in a folder that has the base already.
func (a address) from(dir string) address { return address{path.Join(dir, a.path), a.fragment, "a"} }

func (a address) rooted() bool { return strings.HasPrefix(a.path, "/") }

func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

// All checks every link in a tree. The problems are files that could not be read.
func All(t *source.Tree) (results []Result, problems []source.Problem) {
	var files []*source.File
	for _, f := range t.Files() {
		if Checked(f.Name) {
			files = append(files, f)
		}
	}
	lists, errs := linksIn.All(files)
	s := newSite(t)
	c := Checker{func() (*site, error) { return s, nil }}
	for i, f := range files {
		if errs[i] != nil {
			problems = append(problems, ProblemOf(f.Name, errs[i]))
		}
		for _, l := range lists[i] {
			r, _ := c.Check(f.Name, l) // only making the tree can fail
			results = append(results, r)
		}
	}
	return results, problems
}

// linksIn is what a file would add if it were new.
var linksIn = &source.Fact[[]Link]{Learn: func(name string, text []byte) ([]Link, error) { return Added(name, nil, text) }}
