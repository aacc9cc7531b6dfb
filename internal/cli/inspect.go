package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/design"
	"drawbridge/internal/project"
	"drawbridge/internal/project/component"
	"drawbridge/internal/project/route"
	"drawbridge/internal/project/source"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
)

const inspectRows = 20

func (a *front) inspect() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "inspect", Short: "Show the project's routes, APIs, components and dependencies", Args: noArgs,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
			in, err := project.Of(g.Workspace).Inspect(ctx, design.Summaries)
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(in.Page(0, in.Totals.Longest()))
			}
			// The other routes have a section of their own, as APIs.
			in.Routes = slices.DeleteFunc(slices.Clone(in.Routes),
				func(r project.Route) bool { return r.Kind != route.Page })
			in.Totals.Routes = len(in.Routes)
			if all {
				return printInspection(in.Page(0, in.Totals.Longest()))
			}
			if err = printInspection(in.Page(0, inspectRows)); in.Totals.Longest() > inspectRows {
				hint("add --all to see every row")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, fmt.Sprintf("show every row, and not just %d of each list", inspectRows))
	return cmd
}

func printInspection(in project.Inspection) error {
	n := in.Totals
	name := strings.TrimSpace(cmp.Or(in.PackageName, filepath.Base(in.ProjectRoot)) + " " + in.PackageVersion)
	fmt.Printf("%s\nFiles: %d\n", diff.Visible(name), n.Files)
	if p := in.DesignProfile; p != nil {
		fmt.Println(diff.Visible(fmt.Sprintf("Design Profile: %s (%s), in %s", cmp.Or(p.Name, p.ID), strings.Join(p.Themes, ", "), p.File)))
	}
	if n.Frameworks == 0 {
		fmt.Println("No known web framework was found.")
	}
	var gaps [][]string
	for _, app := range in.Frameworks {
		for _, reason := range app.Incomplete {
			gaps = append(gaps, []string{app.Framework, app.Dir, reason})
		}
	}
	return errors.Join(
		printSection("Frameworks", n.Frameworks, "NAME FOLDER ROUTES", in.Frameworks, func(a project.App) []string {
			return []string{a.Framework, a.Dir, strconv.Itoa(a.Routes)}
		}),
		printSection("Where routes may be missing", len(gaps), "FRAMEWORK FOLDER REASON",
			gaps, func(row []string) []string { return row }),
		printSection("Pages", n.Routes, "PATTERN FILE LAYOUT", in.Routes, func(r project.Route) []string {
			return []string{r.Pattern, fileLine(r.File, r.Line), nearestLayout(r.Layouts)}
		}),
		printSection("APIs", n.APIs, "METHOD PATTERN FILE", in.APIs, func(a project.API) []string {
			return []string{a.Method, a.Pattern, fileLine(a.File, a.Line)}
		}),
		printSection("Components", n.Components, "NAME FROM", in.Components, func(c component.Component) []string {
			return []string{c.Name, cmp.Or(fileLine(c.File, c.Line), c.Source)}
		}),
		printSection("Islands", n.Islands, "NAME FILE", in.Islands,
			func(i component.Island) []string { return []string{i.Name, i.File} }),
		printSection("Middleware", n.Middleware, "NAME FILE", in.Middleware,
			func(m route.Middleware) []string { return []string{m.ID, m.File} }),
		printSection("Dependencies", n.Dependencies, "NAME RANGE KIND PACKAGE", in.Dependencies, func(d project.Dependency) []string {
			return []string{d.Name, clip.Runes(d.Range, 40), d.Kind, cmp.Or(d.Package, ".")}
		}),
		printSection("Capabilities", n.Capabilities, "KIND FILE", in.Capabilities,
			func(c project.Capability) []string { return []string{c.Kind, c.File} }),
		printSection("Problems", n.Problems, "FILE PROBLEM", in.Problems, func(p source.Problem) []string {
			return []string{fileLine(p.File, p.Line), p.Message}
		}),
	)
}

func printSection[T any](title string, total int, heading string, items []T, row func(T) []string) error {
	switch {
	case total == 0:
		return nil
	case len(items) < total:
		fmt.Printf("\n%s: the first %d of %d\n", title, len(items), total)
	default:
		fmt.Printf("\n%s: %d\n", title, total)
	}
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return printTable(heading, rows)
}

func nearestLayout(layouts []string) string {
	if len(layouts) == 0 {
		return ""
	}
	dir, base := path.Split(layouts[len(layouts)-1])
	name := path.Join(path.Base(dir), base)
	if len(layouts) > 1 {
		name += fmt.Sprintf(" in %d more", len(layouts)-1)
	}
	return name
}

func fileLine(file string, line int) string {
	if line <= 1 {
		return file
	}
	return file + ":" + strconv.Itoa(line)
}
