package cli

import (
	"context"
	"os"
	"os/signal"
	"strings"

	"drawbridge/internal/escape"
	"drawbridge/internal/fault"
)

// tryEscapes is doctor --escapes.
func (a *front) tryEscapes(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt) // so that its files are removed
	defer stop()
	say("Trying each way out of a view, on files and listeners that are made for it…")
	table, err := escape.Try(ctx)
	if err != nil {
		return err
	}
	if a.json {
		err = printJSON(table)
	} else {
		var rows [][]string
		for _, row := range table.Rows {
			rows = append(rows,
				[]string{strings.ReplaceAll(row.Action, "`", ""), string(row.Open), string(row.Guarded)})
		}
		err = printTable("ACTION UNGUARDED GUARDED", rows)
	}
	if table.NoGuard != "" {
		warn("%s", table.NoGuard)
	}
	if breaches := table.Breaches(); len(breaches) > 0 {
		return fault.New(fault.Unavailable, "the guard let this through: %s", strings.Join(breaches, "; ")).
			Then("do not rely on it on this machine, and report that as SECURITY.md says")
	}
	return err
}
