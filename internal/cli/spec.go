package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/feature"
	"drawbridge/internal/lifecycle/spec"
)

func (a *front) spec() *cobra.Command {
	cmd := &cobra.Command{
		Use: "spec", Short: "Write down what a feature must do, and approve it", Args: noArgs,
		Long: `Write down what a feature must do, and approve it.

list, show, check and approve also take spec-kit, OpenSpec and Kiro specs.`,
		Example: `  drawbridge spec create wishlist --brief "Shoppers lose track of what they liked"
  drawbridge spec resume wishlist
  drawbridge spec approve wishlist`,
	}
	cmd.AddCommand(a.specCreate(), a.specResume(), a.specAnswer(), a.specCheck(),
		a.specGenerate(), a.specApprove(), a.specList(), a.specShow())
	return cmd
}

func oneSpec(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usagef("give one feature's name, in quotes if it has spaces; `drawbridge spec list` shows those there are")
	}
	return nil
}

// onSpec makes a command's body of a function that works on a spec.json.
func (a *front) onSpec(
	run func(ctx context.Context, g *gate.Gate, s *spec.Spec, rest []string) error,
) func(*cobra.Command, []string) error {
	return a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
		f, err := feature.Find(g.Workspace, args[0])
		if err != nil {
			return err
		}
		if f.Spec == nil {
			return fault.New(fault.InvalidInput, "%s is a %s spec, which Drawbridge only reads", f.ID, f.Source).
				Then("edit %s, then run `drawbridge spec approve %s`", f.File, f.ID)
		}
		return run(ctx, g, f.Spec, args[1:])
	})
}

func (a *front) specCreate() *cobra.Command {
	var title, brief, mode string
	cmd := &cobra.Command{
		Use: "create FEATURE", Short: "Start a spec and, on a terminal, its interview", Args: oneSpec,
		Long: "Start a spec and, on a terminal, its interview." + sentenceHelp,
		Example: `  drawbridge spec create wishlist --brief "Shoppers lose track of what they liked"
  drawbridge spec create "Shoppers lose track of what they liked"`,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			name, brief := nameAndBrief(g.Workspace, args[0], brief)
			s, err := spec.New(g.Workspace, name, title, brief, spec.Mode(mode))
			if err != nil {
				return usageError{err}
			}
			if f, err := feature.Find(g.Workspace, s.Feature.ID); err == nil && f.ID == s.Feature.ID {
				return fault.New(fault.Conflict, "%s has a spec already, in %s", f.ID, f.File).
					Then("see where it stands with `drawbridge spec check %s`, or choose another name", f.ID)
			} else if fault.Is(err, fault.InvalidState) {
				return err
			}
			if err := s.Save(ctx, g.Workspace); err != nil {
				return err
			}
			if !a.json {
				say("Created %s.", s.File())
			}
			return a.continueSpec(ctx, g, s)
		}),
	}
	cmd.Flags().StringVar(&brief, "brief", "", "one line of `TEXT` on what the feature is for")
	cmd.Flags().StringVar(&title, "title", "", "its `TITLE` (default: made from its name)")
	cmd.Flags().StringVar(&mode, "mode", string(spec.Standard),
		"how much to ask: `MODE` is quick, standard or thorough")
	return cmd
}

func (a *front) specResume() *cobra.Command {
	var mode string
	cmd := &cobra.Command{
		Use: "resume FEATURE", Short: "Go on with the interview; without a terminal, list the open questions", Args: oneSpec,
		RunE: a.onSpec(func(ctx context.Context, g *gate.Gate, s *spec.Spec, _ []string) error {
			if mode != "" {
				if err := s.SetMode(spec.Mode(mode)); err != nil {
					return usageError{err}
				}
				if err := s.Save(ctx, g.Workspace); err != nil {
					return err
				}
			}
			return a.continueSpec(ctx, g, s)
		}),
	}
	cmd.Flags().StringVar(&mode, "mode", "", "change to this `MODE`: quick, standard or thorough")
	return cmd
}

func (a *front) continueSpec(ctx context.Context, g *gate.Gate, s *spec.Spec) error {
	if !a.interactive() || len(s.Open()) == 0 {
		return a.reportSpec(g, s, true)
	}
	err := interview(ctx, func() []artifact.Question { return s.Open() }, func(q artifact.Question, answer artifact.Answer) error {
		// An agent or an editor may have saved the file while the person typed.
		fresh, err := spec.Load(g.Workspace, s.Feature.ID)
		if err != nil {
			return err
		}
		s = fresh
		s.Set(q.ID, answer)
		return s.Save(ctx, g.Workspace)
	})
	if err != nil {
		return err
	}
	fmt.Println()
	return a.reportSpec(g, s, false)
}

func (a *front) specAnswer() *cobra.Command {
	var status string
	cmd := &cobra.Command{
		Use: "answer FEATURE QUESTION [VALUE...]", Short: "Answer one question, or change an answer",
		Long: `Answer one question, or change an answer.

For a list, give each item as an argument. A value may also be a JSON array or object.`,
		Example: `  drawbridge spec answer wishlist happy-path "Open a product" "Press Save"
  drawbridge spec answer wishlist persistence new
  drawbridge spec answer wishlist integrations --status not-applicable`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return usagef("give a feature, a question's id and the answer; `drawbridge spec check FEATURE` shows the open ids")
			}
			return nil
		},
		RunE: a.onSpec(func(ctx context.Context, g *gate.Gate, s *spec.Spec, args []string) error {
			if err := s.Answer(args[0], artifact.Status(status), args[1:]...); err != nil {
				return err
			}
			if err := s.Save(ctx, g.Workspace); err != nil {
				return err
			}
			return a.reportSpec(g, s, false)
		}),
	}
	cmd.Flags().StringVar(&status, "status", string(artifact.Answered),
		"the answer's `STATUS`: answered, assumed, not-applicable or deferred")
	return cmd
}

func (a *front) specGenerate() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use: "generate FEATURE", Short: "Write the spec as Markdown and Mermaid, beside spec.json", Args: oneSpec,
		RunE: a.onSpec(func(_ context.Context, g *gate.Gate, s *spec.Spec, _ []string) error {
			files, err := s.Generate(g.Workspace, force)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(struct {
					Files []string `json:"files"`
				}{files})
			}
			fmt.Println(strings.Join(files, "\n"))
			return nil
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "also replace files that were edited, or that another tool wrote")
	return cmd
}
