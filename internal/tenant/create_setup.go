package tenant

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/install"
	"drawbridge/internal/secret"
	"drawbridge/internal/tenant/guidance"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/shell"
)

// A Setup is the part of the quickstart that edits the person's own files, and
// so waits for them: guidance in the project, and Drawbridge in their clients.
type Setup struct {
	root    string
	stale   []string
	notes   []string
	clients *install.Plan // nil if they could not be examined
}

// planSetup cannot fail, since the tenant is good whatever stands in its way.
func planSetup(root string) *Setup {
	s := &Setup{root: root}
	s.stale, s.notes = guidance.Stale(root)
	var err error
	if s.clients, err = install.PlanInstall(install.Options{}); err != nil {
		s.notes = append(s.notes, "coding clients are left alone: "+err.Error())
	}
	return s
}

// Steps lists what is still to be done.
func (s *Setup) Steps() []string {
	var steps []string
	if len(s.stale) > 0 {
		steps = append(steps, "add backend guidance to "+strings.Join(s.stale, ", "))
	}
	if s.clients != nil && s.clients.Pending() > 0 {
		steps = append(steps, "add Drawbridge to coding clients")
	}
	return steps
}

// Describe shows the person every change that they would agree to.
func (s *Setup) Describe() string {
	var text strings.Builder
	if len(s.stale) > 0 {
		fmt.Fprintf(&text, "Drawbridge can add this, between marks, to %s in %s:\n\n",
			strings.Join(s.stale, ", "), diff.Visible(s.root))
		for line := range strings.Lines(guidance.Text) {
			text.WriteString(strings.TrimRight("    "+line, " \r\n") + "\n")
		}
		text.WriteString("\n")
	}
	if s.clients != nil && s.clients.Pending() > 0 {
		text.WriteString("Drawbridge can add itself to your coding clients, for all your projects:\n\n")
		_ = s.clients.Show(&text, false) // a builder cannot fail
	}
	return strings.TrimRight(text.String(), "\n") + "\n"
}

// offer carries out the steps if the person agrees, and returns what is left.
func (s *Setup) offer(ctx context.Context, agree func(*Setup) (bool, error)) (SetupLeft, error) {
	if len(s.Steps()) > 0 {
		agreed, err := agree(s)
		if err != nil {
			return SetupLeft{}, err
		}
		if agreed {
			s.apply(ctx)
		}
	}
	left := SetupLeft{Pending: s.Steps(), Notes: s.notes}
	if s.clients != nil && s.clients.Err() != nil {
		left.Notes = append(left.Notes, strings.Split(s.clients.Err().Error(), "\n")...)
	}
	if len(left.Pending) > 0 {
		left.Command = "drawbridge tenant create --project " + shell.Quote(s.root)
	}
	for i, note := range left.Notes {
		left.Notes[i] = secret.Redact(note)
	}
	return left, nil
}

// apply goes on after a file that fails, which stays among the steps.
func (s *Setup) apply(ctx context.Context) {
	s.stale = slices.DeleteFunc(s.stale, func(name string) bool {
		err := guidance.Write(s.root, name)
		if err != nil {
			s.notes = append(s.notes, fmt.Sprintf("cannot add guidance to %s: %v", name, err))
		}
		return err == nil
	})
	if s.clients != nil && s.clients.Pending() > 0 {
		if err := s.clients.Apply(ctx); err != nil {
			s.notes = append(s.notes, "coding clients are left alone: "+err.Error())
		}
	}
}
