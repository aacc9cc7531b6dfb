package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/ux"
	"drawbridge/internal/project"
)

func (a *front) ux() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ux", Short: "Describe a feature's journeys and screens, and approve pictures of them", Args: noArgs,
		Example: `  drawbridge ux create checkout --brief "Pay for an order"
  drawbridge ux preview checkout
  drawbridge ux approve checkout`,
	}
	cmd.AddCommand(
		a.uxCreate(), a.listRecords("cocoux", "UX contracts", "ux create FEATURE --brief TEXT"),
		a.uxCommand("resume FEATURE", "Go on with the interview; without a terminal, list the open questions", func(ctx context.Context, g *gate.Gate, u *ux.Contract, _ []string) error {
			return a.continueUX(ctx, g, u)
		}),
		a.uxAnswer(), a.uxCheck(), a.uxGenerate(), a.uxPreview(),
		a.uxCommand("feedback FEATURE MESSAGE...", "Send the preview back with what should change", func(ctx context.Context, _ *gate.Gate, u *ux.Contract, rest []string) error {
			return a.reportUX(u, u.Revise(ctx, strings.Join(rest, " ")))
		}),
		a.uxApprove(),
		a.uxCommand("handoff FEATURE", "Make a reference of the approved pictures", func(ctx context.Context, _ *gate.Gate, u *ux.Contract, _ []string) error {
			return a.reportUX(u, u.HandOff(ctx))
		}),
		a.uxCommand("cancel FEATURE", "End the work on a contract, and keep its files", func(ctx context.Context, _ *gate.Gate, u *ux.Contract, _ []string) error {
			return a.reportUX(u, u.Cancel(ctx))
		}),
	)
	return cmd
}

func (a *front) uxCommand(
	use, short string, run func(context.Context, *gate.Gate, *ux.Contract, []string) error,
) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: argsAsInUse,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			u, err := ux.Open(g.Workspace, args[0])
			if err != nil {
				return err
			}
			return run(ctx, g, u, args[1:])
		}),
	}
}

// reportUX says where a contract stands after a step, unless that failed.
func (a *front) reportUX(u *ux.Contract, err error) error {
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(u.Status())
	}
	fmt.Printf("%s: %s\n", u.File(), u.Status().State)
	say("Next: %s.", u.Next())
	return nil
}

func (a *front) uxCreate() *cobra.Command {
	var title, brief, spec string
	cmd := &cobra.Command{
		Use: "create FEATURE", Short: "Start a UX contract and, on a terminal, its interview", Args: argsAsInUse,
		Long: "Start a UX contract and, on a terminal, its interview." + sentenceHelp,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			name, brief := nameAndBrief(g.Workspace, args[0], brief)
			u, err := ux.Create(ctx, g.Workspace, ux.Feature{ID: name, Title: title}, brief, spec)
			if err != nil {
				return err
			}
			return a.continueUX(ctx, g, u)
		}),
	}
	cmd.Flags().StringVar(&brief, "brief", "", "one line of `TEXT` on what the feature is for (default: its spec's)")
	cmd.Flags().StringVar(&title, "title", "", "its `TITLE` (default: made from its name)")
	cmd.Flags().StringVar(&spec, "spec", "", "the approved spec's `ID` (default: the spec of the same name, if any)")
	return cmd
}

func (a *front) continueUX(ctx context.Context, g *gate.Gate, u *ux.Contract) error {
	if a.json || !isTerminal(os.Stdin) || len(u.Questions()) == 0 {
		return a.reportUX(u, a.printUXQuestions(u))
	}
	tree, err := project.Of(g.Workspace).Tree(ctx)
	if err != nil {
		return err
	}
	for {
		var refused error
		err := interview(ctx, u.Questions, func(q artifact.Question, answer artifact.Answer) error {
			refused = u.Answer(ctx, tree, q.ID, answer.Status, answer.Items()...)
			return refused
		})
		if !fault.Is(refused, fault.InvalidInput) {
			return a.reportUX(u, err)
		}
		printError(refused)
		if u, err = ux.Open(g.Workspace, u.Feature.ID); err != nil {
			return err
		}
	}
}

func (a *front) printUXQuestions(u *ux.Contract) error {
	var rows [][]string
	for _, q := range u.Questions() {
		rows = append(rows, []string{q.ID, q.Prompt + " " + q.Why})
	}
	if a.json || len(rows) == 0 {
		return nil
	}
	return printTable("QUESTION ASKS", rows)
}

func (a *front) uxAnswer() *cobra.Command {
	var input, status string
	cmd := a.uxCommand("answer FEATURE [QUESTION VALUE... | SECTION]", "Answer one question, or replace sections with JSON", func(ctx context.Context, g *gate.Gate, u *ux.Contract, rest []string) error {
		if input == "" && len(rest) == 0 || input != "" && len(rest) > 1 {
			return usagef("give a question and its answer, or --input FILE and at most one section")
		}
		tree, err := project.Of(g.Workspace).Tree(ctx)
		if err != nil {
			return err
		}
		if input == "" {
			return a.reportUX(u, u.Answer(ctx, tree, rest[0], artifact.Status(status), rest[1:]...))
		}
		data, err := readGiven(input, artifact.MaxSize)
		if err != nil {
			return err
		}
		return a.reportUX(u, u.Define(ctx, tree, strings.Join(rest, ""), input, data))
	})
	cmd.Long = cmd.Short + ".\n\nThe sections are " + strings.Join(ux.Sections(), ", ") +
		".\nAny change discards the previews and the approval."
	cmd.Example = `  drawbridge ux answer checkout screens "/cart: check the order"
  drawbridge ux answer checkout cart.offline --status not-applicable "It is cached"
  drawbridge ux answer checkout transitions --input transitions.json`
	cmd.Flags().StringVar(&input, "input", "",
		"a JSON `FILE` (- for standard input): one section's list, or an object of sections")
	cmd.Flags().StringVar(&status, "status", string(artifact.Answered), "`STATUS` not-applicable rules a state out")
	return cmd
}

func (a *front) uxCheck() *cobra.Command {
	return a.uxCommand("check FEATURE", "List what the design lacks; exit 1 until it is complete", func(_ context.Context, _ *gate.Gate, u *ux.Contract, _ []string) error {
		var text strings.Builder
		report := u.Check()
		for _, d := range report.Diagnostics {
			fmt.Fprintf(&text, "%s %s: %s; %s\n", d.Code, d.Path, d.Message, d.Recovery)
		}
		if a.json {
			text.Reset()
		}
		if err := a.reportUX(u, cmp.Or(writeVisible(os.Stdout, text.String()), a.printUXQuestions(u))); err != nil ||
			report.Valid {
			return err
		}
		return errReported
	})
}

func (a *front) uxGenerate() *cobra.Command {
	return a.uxCommand("generate FEATURE", "Write ux.md beside the contract, with Mermaid flows", func(_ context.Context, _ *gate.Gate, u *ux.Contract, _ []string) error {
		file, err := u.Generate()
		if err != nil {
			return err
		} else if a.json {
			return printJSON(map[string][]string{"files": {file}})
		}
		fmt.Println(file)
		return nil
	})
}
