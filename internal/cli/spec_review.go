package cli

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/lifecycle/spec"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

// reportSpec says where s stands and, if asked, which questions are open.
func (a *front) reportSpec(g *gate.Gate, s *spec.Spec, questions bool) error {
	status, err := s.Status(g.Workspace)
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(struct {
			spec.Status
			Questions []artifact.Question `json:"questions"`
		}{status, append([]artifact.Question{}, s.Open()...)})
	}
	for _, id := range status.Unknown {
		warn("%s answers %q, which is not a question", status.File, id)
	}
	fmt.Printf("%s: %s, %d of %d questions answered\n", status.Feature.ID, status.State, status.Answered, status.Total)
	if questions && !status.Complete {
		var rows [][]string
		for _, q := range s.Open() {
			if q.Options != nil {
				q.Prompt += " (" + strings.Join(q.Options, ", ") + ")"
			}
			rows = append(rows, []string{q.ID, string(q.Type), q.Prompt})
		}
		if err := printTable("OPEN TYPE QUESTION", rows); err != nil {
			return err
		}
	}
	say("%s", status.NextAction)
	return nil
}

// A featureSummary describes any tool's spec.
type featureSummary struct {
	ID         string              `json:"id"`
	Title      string              `json:"title"`
	Source     string              `json:"source"`
	File       string              `json:"file"`
	Complete   bool                `json:"complete"`
	Approval   artifact.Approval   `json:"approval"`
	Hash       string              `json:"hash"`
	Criteria   []feature.Criterion `json:"acceptanceCriteria"`
	Open       []string            `json:"open,omitempty"`
	NextAction string              `json:"nextAction,omitempty"`
	Issue      string              `json:"issue,omitempty"`
	Markdown   string              `json:"markdown,omitempty"`
}

func summariseFeature(f *feature.Feature) featureSummary {
	s := featureSummary{
		ID: f.ID, Title: f.Title, Source: f.Source, File: f.File, Approval: f.Approval, Hash: f.Hash,
		Criteria: append([]feature.Criterion{}, f.Criteria...), Open: f.Open,
	}
	if f.Err != nil {
		s.Approval = artifact.Unapproved
		s.Issue = f.Err.Error()
	} else {
		s.Complete = len(f.Open) == 0
		s.NextAction = f.Next()
	}
	return s
}

func (a *front) onAnySpec(
	run func(context.Context, *gate.Gate, *feature.Feature) error,
) func(*cobra.Command, []string) error {
	return a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
		f, err := feature.Find(g.Workspace, args[0])
		if err != nil {
			return err
		}
		return run(ctx, g, f)
	})
}

func (a *front) specCheck() *cobra.Command {
	return &cobra.Command{
		Use: "check FEATURE", Short: "Say where a spec stands; exit 1 while anything in it is open", Args: oneSpec,
		RunE: a.onAnySpec(func(_ context.Context, g *gate.Gate, f *feature.Feature) (err error) {
			switch {
			case f.Spec != nil:
				err = a.reportSpec(g, f.Spec, true)
			case a.json:
				err = printJSON(summariseFeature(f))
			default:
				heading := fmt.Sprintf("%s: %s, %s, %s", f.ID, f.Source, f.Approval,
					human.Count(len(f.Criteria), "acceptance case"))
				err = writeVisible(os.Stdout, strings.Join(append([]string{heading}, f.Open...), "\nopen: "))
				say("%s", f.Next())
			}
			if err == nil && len(f.Open) > 0 {
				return errReported
			}
			return err
		}),
	}
}

func (a *front) specApprove() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "approve FEATURE", Short: "Show a spec, and ask whether to approve it", Args: oneSpec,
		Long: `Show a spec on the terminal, and ask whether to approve it.

The approval is kept outside the project, and lapses when the content changes.
A spec that arrives marked approved needs this once, too.`,
		RunE: a.onAnySpec(func(ctx context.Context, g *gate.Gate, f *feature.Feature) error {
			if err := f.RequireComplete(); err != nil {
				return err
			}
			return a.approveArtifact(ctx, g, yes, approvalRequest{f.Subject(), f.Approval, f.Markdown(), func() error {
				return feature.Approve(ctx, g, f.ID, f.Hash, plan.ByCLI)
			}})
		}),
	}
	addYesFlag(cmd, &yes)
	return cmd
}

func (a *front) specShow() *cobra.Command {
	return &cobra.Command{
		Use: "show FEATURE", Short: "Print a spec as Markdown", Args: oneSpec,
		RunE: a.onAnySpec(func(_ context.Context, _ *gate.Gate, f *feature.Feature) error {
			summary := summariseFeature(f)
			summary.Markdown = f.Markdown()
			if a.json {
				return printJSON(summary)
			}
			defer say("%s", summary.NextAction)
			return writeVisible(os.Stdout, summary.Markdown)
		}),
	}
}

func (a *front) specList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the project's specs, whichever tool wrote them", Args: noArgs,
		RunE: a.onProject(func(_ context.Context, g *gate.Gate, _ []string) error {
			summaries := []featureSummary{}
			var rows [][]string
			for _, f := range feature.All(g.Workspace) {
				s := summariseFeature(f)
				approval := string(s.Approval)
				if s.Issue != "" {
					approval = "invalid"
					warn("%s", s.Issue)
				}
				summaries = append(summaries, s)
				rows = append(rows, []string{s.ID, s.Source, approval, map[bool]string{true: "yes", false: "no"}[len(s.Open) == 0 && s.Issue == ""], strconv.Itoa(len(s.Criteria)), clip.Runes(s.Title, 50)})
			}
			switch {
			case a.json:
				return printJSON(summaries)
			case rows == nil:
				say("There are no specs yet. Start one: drawbridge spec create FEATURE --brief TEXT")
				return nil
			}
			return printTable("FEATURE SOURCE APPROVAL COMPLETE CRITERIA TITLE", rows)
		}),
	}
}
