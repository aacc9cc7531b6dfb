package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/qa"
	"drawbridge/internal/text/clip"
)

func (a *front) qa() *cobra.Command {
	cmd := &cobra.Command{
		Use: "qa", Short: "Gather the evidence that a feature is ready for release",
		Example: `  drawbridge qa create checkout
  drawbridge qa resume checkout
  drawbridge qa run checkout --plan 3f2a --url /checkout
  drawbridge qa run checkout --url http://localhost:3000/checkout
  drawbridge qa record checkout acceptance-1 passed --evidence "Paid with the test card"
  drawbridge qa approve checkout
  drawbridge qa check checkout`,
	}
	cmd.AddCommand(
		a.qaCreate(), a.listRecords("cocoqa", "QA plans", "qa create FEATURE"), a.qaResume(), a.qaAnswer(), a.qaRun(),
		withPlanFlag(a.qaRecord()), withPlanFlag(a.qaWaive()), withPlanFlag(a.qaDrop()), a.qaDefect(), a.qaResolve(),
		withPlanFlag(a.qaShow()), a.qaCheck(), a.qaApprove(),
	)
	return cmd
}

func withPlanFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("plan", "", "take the pending plan with this `ID` as written")
	return cmd
}

// onQA makes a command's body of a function on the record that its first argument names.
func (a *front) onQA(
	run func(ctx context.Context, g *gate.Gate, r *qa.Record, args []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		planID, _ := cmd.Flags().GetString("plan") // a command without the flag has no plan
		return a.onProject(func(ctx context.Context, g *gate.Gate, args []string) (err error) {
			var r *qa.Record
			if planID == "" {
				r, err = qa.Load(ctx, g.Workspace, args[0])
			} else {
				r, err = qa.Open(ctx, g, args[0], planID)
			}
			if err != nil {
				return err
			}
			defer r.Close()
			return run(ctx, g, r, args[1:])
		})(cmd, args)
	}
}

func printTrace(r *qa.Record) error { return printJSON(r.Trace(len(r.Questions()))) }

// qaSaved reports on a record after an edit, unless that failed.
func (a *front) qaSaved(r *qa.Record, err error) error {
	switch {
	case err != nil:
		return err
	case a.json:
		return printTrace(r)
	}
	say("%s: %s, with %d left to do. Next: %s.", r.File(), r.State, len(r.Unresolved()), r.Next())
	return nil
}

func (a *front) qaCreate() *cobra.Command {
	var mode string
	cmd := &cobra.Command{
		Use: "create FEATURE", Short: "Make a test plan from an approved spec, or bring it up to date", Args: argsAsInUse,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			return a.qaSaved(qa.Create(ctx, g.Workspace, args[0], qa.Mode(mode)))
		}),
	}
	cmd.Flags().StringVar(&mode, "mode", "", "how much to ask: `MODE` is standard or thorough")
	return cmd
}

func (a *front) qaResume() *cobra.Command {
	return &cobra.Command{
		Use: "resume FEATURE", Aliases: []string{"interview"}, Short: "Answer the open questions on the terminal", Args: argsAsInUse,
		RunE: a.onQA(func(ctx context.Context, _ *gate.Gate, r *qa.Record, _ []string) error {
			open := func() (questions []artifact.Question) {
				for _, q := range r.OpenQuestions() {
					questions = append(questions, q.Question)
				}
				return questions
			}
			if a.json || len(open()) == 0 {
				return a.qaSaved(r, nil)
			}
			return a.qaSaved(r, interview(ctx, open, func(q artifact.Question, answer artifact.Answer) error { return r.Answer(ctx, q, answer) }))
		}),
	}
}

func (a *front) qaAnswer() *cobra.Command {
	var status string
	cmd := &cobra.Command{
		Use: "answer FEATURE QUESTION [VALUE...]", Short: "Answer one question", Args: argsAsInUse,
		RunE: a.onQA(func(ctx context.Context, _ *gate.Gate, r *qa.Record, args []string) error {
			q, err := r.Question(args[0])
			if err != nil {
				return err
			}
			answer, err := q.Answer(artifact.Status(status), args[1:]...)
			if err != nil {
				return err
			}
			return a.qaSaved(r, r.Answer(ctx, q, answer))
		}),
	}
	cmd.Flags().StringVar(&status, "status", string(artifact.Answered),
		"the answer's `STATUS`: answered, assumed, not-applicable or deferred")
	return cmd
}

func (a *front) qaShow() *cobra.Command {
	return &cobra.Command{
		Use: "show FEATURE", Short: "Print the report, and where the screenshots are", Args: argsAsInUse,
		RunE: a.onQA(func(_ context.Context, _ *gate.Gate, r *qa.Record, _ []string) error {
			if a.json {
				return printTrace(r)
			}
			return writeVisible(os.Stdout, qaReport(r))
		}),
	}
}

// qaReport adds this machine's paths, which stay out of the project's files.
func qaReport(r *qa.Record) string {
	var text strings.Builder
	text.WriteString(r.Markdown())
	for _, p := range r.Pages {
		fmt.Fprintf(&text, "\n## Screenshots of %s\n\n", p.URL)
		for _, shot := range p.Shots {
			fmt.Fprintf(&text, "- %s: %s\n", shot.Viewport, r.ShotPath(shot))
		}
	}
	return text.String()
}

func (a *front) qaCheck() *cobra.Command {
	return &cobra.Command{
		Use: "check FEATURE", Short: "Say what is left; fail until the feature is ready for release", Args: argsAsInUse,
		RunE: a.onQA(func(_ context.Context, _ *gate.Gate, r *qa.Record, _ []string) (err error) {
			switch {
			case a.json:
				err = printTrace(r)
			case r.Ready():
				err = writeVisible(os.Stdout, r.Next()+".\n")
			default:
				var rows [][]string
				for _, issue := range r.Unresolved() {
					rows = append(rows, []string{issue.Kind, issue.ID, clip.Runes(issue.Message, 160)})
				}
				err = printTable("KIND ID LEFT", rows)
				say("%s cannot be released yet. Next: %s.", r.Feature.ID, r.Next())
			}
			if err == nil && !r.Ready() {
				return errReported
			}
			return err
		}),
	}
}

func (a *front) qaApprove() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "approve FEATURE", Short: "Read the report, and approve the feature for release", Args: argsAsInUse,
		RunE: a.onQA(func(ctx context.Context, g *gate.Gate, r *qa.Record, _ []string) error {
			if err := r.Approvable(); err != nil {
				return err
			}
			return a.approveArtifact(ctx, g, yes, approvalRequest{
				subject: r.Subject(), state: r.Approval, text: qaReport(r),
				record: func() error { return qa.Approve(ctx, g, r.Feature.ID, r.Hash, plan.ByCLI) },
			})
		}),
	}
	addYesFlag(cmd, &yes)
	return cmd
}
