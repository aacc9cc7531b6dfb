package capture

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/clip"
)

// pageTimeout bounds all the work on one address.
const pageTimeout = 2 * time.Minute

// maxFindings is how many findings of one check are kept for a page.
const maxFindings = 20

// A Viewport is a window's size in CSS pixels.
type Viewport struct{ Width, Height int }

func (v Viewport) String() string { return fmt.Sprintf("%dx%d", v.Width, v.Height) }

// Viewports lists the sizes at which each page is seen.
func Viewports() []Viewport {
	return []Viewport{{320, 568}, {390, 844}, {768, 1024}, {1366, 768}, {3840, 2160}}
}

// A Check is one kind of fault that is looked for.
type Check string

// The checks.
const (
	Overflow Check = "overflow"
	Contrast Check = "contrast"
	Names    Check = "accessible-names"
	Links    Check = "dead-links"
	Console  Check = "console-errors"
)

// A Finding is one fault. Its text comes from the page.
type Finding struct {
	Check     Check    `json:"check"`
	Viewports []string `json:"viewports,omitempty"`
	Where     string   `json:"where"`
	Message   string   `json:"message"`
}

// A Shot is what the window showed at one viewport.
type Shot struct {
	Viewport
	PNG []byte
}

// A Page is what was seen at one address.
type Page struct {
	URL      string
	Shots    []Shot
	Findings []Finding
	// Unmeasured is the most pieces of text, at any viewport, whose contrast is
	// unknown because they lie over a picture or a gradient.
	Unmeasured int
	// Unreached are the hosts that the page asked a confined browser for.
	Unreached []string
}

// add merges a fault with the same one at other viewports.
func (p *Page) add(f Finding) {
	f.Where, f.Message = brief(f.Where), brief(f.Message)
	kept := 0
	for i, old := range p.Findings {
		if old.Check != f.Check {
			continue
		}
		if kept++; old.Where == f.Where && old.Message == f.Message {
			p.Findings[i].Viewports = slices.Compact(append(old.Viewports, f.Viewports...))
			return
		}
	}
	if kept < maxFindings {
		p.Findings = append(p.Findings, f)
	}
}

func brief(text string) string { return clip.Runes(secret.Redact(text), 200) }

// ParseURL accepts the address of a page.
func ParseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil {
		return nil, fault.New(fault.InvalidInput, "%q is not an http or https address without a login",
			secret.Redact(address)).
			Then("start the application and give a page of it, such as http://localhost:3000/")
	}
	return u, nil
}

// Screenshots loads a page at every viewport.
func (b *Browser) Screenshots(ctx context.Context, address string) ([]Shot, error) {
	p, err := b.visit(ctx, address, false)
	return p.Shots, err
}

// Inspect loads a page at every viewport, and runs every check on it.
func (b *Browser) Inspect(ctx context.Context, address string) (Page, error) {
	return b.visit(ctx, address, true)
}

func (b *Browser) visit(ctx context.Context, address string, check bool) (Page, error) {
	u, err := ParseURL(address)
	if err != nil {
		return Page{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	p := Page{URL: address}
	err = b.withTab(ctx, func(t *tab) error {
		for _, v := range Viewports() {
			png, err := t.show(u, v)
			if err != nil {
				return err
			}
			p.Shots = append(p.Shots, Shot{v, png})
			if check {
				if err := t.examine(&p, v); err != nil {
					return err
				}
			}
		}
		checkLinks(ctx, &p, t.links, b.confinement)
		return nil
	})
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Page{}, fault.New(fault.Timeout, "%s took too long to load and examine", address).
			Then("look for a request or a script that never ends")
	case ctx.Err() != nil:
		return Page{}, ctx.Err()
	case err != nil:
		return Page{}, err
	}
	return p, nil
}
