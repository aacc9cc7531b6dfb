package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/lifecycle/shape"
	"drawbridge/internal/lifecycle/ux"
	"drawbridge/internal/project"
)

func (a *front) ref() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ref", Short: "Compare a mock-up or a page with your components, and agree to any new ones", Args: noArgs,
		Example: `  drawbridge ref create pricing --image mock.png
  drawbridge ref audit pricing --need "a buy button" --need "a price slider"
  drawbridge ref approve pricing`,
	}
	step := func(verb, short string, do func(*ref.Ref, context.Context, string) error) *cobra.Command {
		return a.refCommand(verb+" NAME REQUIREMENT", short, func(ctx context.Context, _ *gate.Gate, r *ref.Ref, rest []string) error {
			return a.reportRef(r, do(r, ctx, rest[0]))
		})
	}
	cmd.AddCommand(
		a.refAdd(true), a.refAdd(false), a.refAudit(),
		a.listRecords("cocoref", "references", "ref create NAME --image FILE"),
		a.refCommand("status NAME", "Show each requirement, and what to do next", func(_ context.Context, _ *gate.Gate, r *ref.Ref, _ []string) error {
			return a.reportRef(r, nil)
		}),
		a.refCommand("show NAME", "Print the reference as Markdown", func(_ context.Context, _ *gate.Gate, r *ref.Ref, _ []string) error {
			if a.json {
				return a.reportRef(r, nil)
			}
			return writeVisible(os.Stdout, r.Markdown())
		}),
		step("consent", "Let a missing component be written", (*ref.Ref).Consent),
		step("decline", "Refuse a new component", (*ref.Ref).Decline),
		a.refPreview(),
		a.refCommand("feedback NAME REQUIREMENT MESSAGE...", "Send a candidate back with what should change", func(ctx context.Context, _ *gate.Gate, r *ref.Ref, rest []string) error {
			return a.reportRef(r, r.Revise(ctx, rest[0], strings.Join(rest[1:], " ")))
		}),
		a.refApprove(),
		step("cancel", "Drop the requirement for a new component", (*ref.Ref).Cancel),
	)
	return cmd
}

func (a *front) refCommand(
	use, short string, run func(context.Context, *gate.Gate, *ref.Ref, []string) error,
) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: argsAsInUse,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			r, err := ref.Open(g.Workspace, args[0])
			if err != nil {
				return err
			}
			return run(ctx, g, r, args[1:])
		}),
	}
}

// reportRef says where a ref stands after a step, unless that failed.
func (a *front) reportRef(r *ref.Ref, err error) error {
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(struct {
			*ref.Ref
			File     string            `json:"canonicalFile"`
			Hash     string            `json:"hash"`
			Standing artifact.Approval `json:"localApproval"`
			Ready    bool              `json:"ready"`
			Next     string            `json:"nextAction"`
		}{r, r.File(), r.Hash, r.Standing, r.Ready(), r.Next()})
	}
	var rows [][]string
	for _, q := range r.Requirements {
		rows = append(rows, []string{q.ID, q.Status, q.Component()})
	}
	fmt.Printf("%s: %s\n", r.File(), r.Summary())
	if len(rows) > 0 {
		err = printTable("REQUIREMENT STATUS COMPONENT", rows)
	}
	say("Next: %s.", r.Next())
	return err
}

func (a *front) refAdd(create bool) *cobra.Command {
	var image, website, note, title string
	cmd := &cobra.Command{
		Use: "add NAME", Short: "Add a picture or a page, which calls for a new audit", Args: argsAsInUse,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, args []string) error {
			if (image == "") == (website == "") {
				return usagef("give either --image FILE or --website URL")
			}
			r, err := ref.Open(g.Workspace, args[0])
			if create {
				r, err = ref.New(g.Workspace, args[0], title)
			}
			if err != nil {
				return err
			} else if website != "" {
				return a.reportRef(r, r.AddWebsite(ctx, website, note))
			}
			data, err := readGiven(image, ref.MaxImage)
			if err != nil {
				return err
			}
			return a.reportRef(r, r.AddImages(ctx, ref.Image{Name: filepath.Base(image), Data: data, Note: note}))
		}),
	}
	cmd.Flags().StringVar(&image, "image", "", "a picture's `FILE`, which is copied")
	cmd.Flags().StringVar(&website, "website", "", "a page's `URL`, which is noted and never fetched")
	cmd.Flags().StringVar(&note, "note", "", "`TEXT` on what to take from it")
	if create {
		cmd.Use = "create NAME"
		cmd.Short = "Start a reference from a picture or a page"
		cmd.Flags().StringVar(&title, "title", "", "its `TITLE` (default: made from its name)")
	}
	return cmd
}

func (a *front) refAudit() *cobra.Command {
	var file string
	var described []string
	cmd := a.refCommand("audit NAME", "Find which of the components that it shows exist already", func(ctx context.Context, g *gate.Gate, r *ref.Ref, _ []string) error {
		var needs []ref.Need
		if file != "" {
			data, err := readGiven(file, artifact.MaxSize)
			if err != nil {
				return err
			}
			if err := shape.Decode(file, data, &needs); err != nil {
				return err
			}
		}
		for _, description := range described {
			needs = append(needs, ref.Need{Description: description})
		}
		if file == "" && len(needs) == 0 {
			var err error
			if needs, err = ux.NeedsOf(g.Workspace, r); err != nil {
				return err
			}
		}
		tree, err := project.Of(g.Workspace).Tree(ctx)
		if err != nil {
			return err
		}
		return a.reportRef(r, r.Audit(ctx, tree, needs))
	})
	cmd.Long = cmd.Short + ".\n\nWhat you give replaces the stored requirements. Without flags it audits those again, or else\nthe components in the UX contract of the same name."
	cmd.Flags().StringArrayVar(&described, "need", nil, "a component's name or `DESCRIPTION`; may be repeated")
	cmd.Flags().StringVar(&file, "requirements", "",
		"a JSON `FILE` of [{id, description, decision?, existingComponent?, rationale?}]")
	return cmd
}

func (a *front) refPreview() *cobra.Command {
	var into, address string
	cmd := a.refCommand("preview NAME REQUIREMENT", "Put a candidate component up for review", func(ctx context.Context, _ *gate.Gate, r *ref.Ref, rest []string) error {
		return a.reportRef(r, r.Preview(ctx, rest[0], into, address))
	})
	cmd.Flags().StringVar(&into, "into", "",
		"the project's `DIR` that approval moves it to (default: the one with most components)")
	cmd.Flags().StringVar(&address, "url", "", "a `URL` at which the reviewer can see it")
	return cmd
}

func (a *front) refApprove() *cobra.Command {
	var yes bool
	cmd := a.refCommand("approve NAME", "Read the reference and its candidates, approve them, and move those into the project", func(ctx context.Context, g *gate.Gate, r *ref.Ref, _ []string) error {
		text, err := r.Review()
		if err != nil {
			return err
		}
		return a.approveArtifact(ctx, g, yes, approvalRequest{subject: r.Subject(), state: r.Standing, text: text, record: func() error {
			return ref.Approve(ctx, g, r.Name, r.Hash, plan.ByCLI)
		}})
	})
	addYesFlag(cmd, &yes)
	return cmd
}
