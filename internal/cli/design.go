package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/design"
	"drawbridge/internal/text/human"
)

func (a *front) design() *cobra.Command {
	cmd := &cobra.Command{
		Use: "design", Short: "Start or check the Design Profile, which visual work needs", Args: noArgs,
	}
	cmd.AddCommand(&cobra.Command{
		Use: "init", Short: "Draft " + design.File + " from the project's styles", Args: noArgs,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
			if p, err := design.Load(g.Workspace); err != nil {
				return err
			} else if p != nil {
				return fault.New(fault.Conflict, "%s exists already", p.File).
					Then("edit it, then run `drawbridge design check`")
			}
			p, from, err := design.Draft(ctx, g.Workspace)
			if err == nil {
				err = p.Save(ctx, g.Workspace)
			}
			switch {
			case err != nil:
				return err
			case a.json:
				return a.reportDesign(p)
			case from == nil:
				say("Created %s. Put your own colours and sizes in it, then run `drawbridge design check`.", p.File)
			default:
				say("Created %s from the styles in %s. Look it over, then run `drawbridge design check`.",
					p.File, human.Few(from, 3))
			}
			return nil
		}),
	}, &cobra.Command{
		Use: "check", Short: "Validate the profile and measure its contrast; exit 1 if either fails", Args: noArgs,
		RunE: a.onProject(func(_ context.Context, g *gate.Gate, _ []string) error {
			p, err := design.Load(g.Workspace)
			if err != nil {
				return err
			} else if p == nil {
				return fault.New(fault.Unavailable, "there is no %s", design.File).
					Then("start one with `drawbridge design init`")
			}
			return a.reportDesign(p)
		}),
	})
	return cmd
}

func (a *front) reportDesign(p *design.Profile) (err error) {
	var rows [][]string
	measures, failed := p.Contrast(), 0
	for _, c := range measures {
		result := "ok"
		if !c.Passed {
			result, failed = "too low", failed+1
		}
		rows = append(rows, []string{c.Theme, c.Foreground, c.Background, fmt.Sprintf("%.2f", c.Ratio), fmt.Sprint(c.Required), result})
	}
	if a.json {
		err = printJSON(map[string]any{"id": p.ID, "file": p.File, "hash": p.Hash, "passed": failed == 0, "contrast": measures})
	} else {
		err = printTable("THEME COLOUR ON RATIO NEEDS RESULT", rows)
	}
	if err == nil && failed > 0 {
		return fault.New(fault.InvalidState, "contrast is too low in %d of %d pairs", failed, len(measures)).
			Then("darken or lighten those colours in %s", p.File)
	}
	return err
}
