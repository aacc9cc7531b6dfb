package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"text/tabwriter"
)

// A row is one measure, of which less is better, beside a peer's.
type row struct {
	measure, unit string
	peer          string
	ours, theirs  []float64 // samples
	target        float64   // the most that ours/theirs may be; 0 for none
	ceiling       float64   // in its place, the most that ours may be
	margin        float64   // or the most by which ours may exceed theirs, or with a target, that
}

func printTable(out io.Writer, rows []row) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "measure\tours\ttheirs\tratio\ttarget\trounds\tpeer")
	for _, r := range rows {
		ours, theirs := median(r.ours), median(r.theirs)
		fmt.Fprintf(table, "%s\t%s %s\t%s %s\t%s\t%s\t%d+%d\t%s\n",
			r.measure, figure(ours), r.unit, figure(theirs), r.unit, ratio(ours/theirs),
			r.verdict(ours, theirs), len(r.ours), len(r.theirs), r.peer)
	}
	fmt.Fprintf(table,
		"\nA ratio is ours/theirs, so less is better. Medians of interleaved rounds on %s/%s with %d cores.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	return table.Flush()
}

// figure keeps three digits or so.
func figure(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// ratio writes a small one as a fraction.
func ratio(x float64) string {
	if x < 0.4 {
		return "1/" + figure(1/x)
	}
	return figure(x)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (r row) verdict(ours, theirs float64) string {
	outcome := map[bool]string{true: "met", false: "missed"}
	switch {
	case r.target > 0 && r.margin > 0:
		return fmt.Sprintf("%s +%g %s %s", ratio(r.target), r.margin, r.unit, outcome[ours <= theirs*r.target+r.margin])
	case r.target > 0:
		return ratio(r.target) + " " + outcome[ours/theirs <= r.target]
	case r.ceiling > 0:
		return fmt.Sprintf("under %g %s %s", r.ceiling, r.unit, outcome[ours < r.ceiling])
	case r.margin > 0:
		return fmt.Sprintf("+%g %s %s", r.margin, r.unit, outcome[ours-theirs <= r.margin])
	}
	return "-"
}
