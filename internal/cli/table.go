package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/diff"
)

// printTable aligns rows under a heading.
func printTable(heading string, rows [][]string) error { return writeTable(os.Stdout, heading, rows) }

// printOverview is for a table whose last column only reminds, and is cut where the terminal ends.
func printOverview(heading string, rows [][]string) error {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 {
		return printTable(heading, rows)
	}
	var table strings.Builder
	if err := writeTable(&table, heading, rows); err != nil {
		return err
	}
	const leastText = 20
	columns, _, _ := strings.Cut(table.String(), "\n")
	width = max(width, strings.LastIndex(columns, " ")+leastText)
	for line := range strings.Lines(table.String()) {
		fmt.Println(clip.Runes(strings.TrimSuffix(line, "\n"), width))
	}
	return nil
}

func writeTable(out io.Writer, heading string, rows [][]string) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.ReplaceAll(heading, " ", "\t"))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = diff.Visible(strings.ReplaceAll(cell, "\t", " "))
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	return w.Flush()
}
