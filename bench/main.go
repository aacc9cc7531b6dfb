// Command bench measures drawbridge beside what people would use in its place,
// and prints one table. Both run in turns in the same run, so the ratios hold
// on a busy machine even when the absolute figures do not.
//
// Usage:
//
//	go run ./bench [-rounds N] [GROUP...]
//
// It needs Go and git, and for the groups that compare MCP servers, Node and npm.
// The discovery group needs ripgrep, and is skipped without it. The guard group
// needs bubblewrap, socat and micromamba too, for its peer.
// A missed target is reported in the table and does not change the exit status.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
)

// groups holds the benchmarks by name. Each has a file of its own.
var groups = map[string]func(context.Context, *arena) ([]row, error){
	"apply":     apply,
	"branch":    branching,
	"calls":     calls,
	"catalogue": catalogue,
	"checks":    checks,
	"crowd":     crowd,
	"delegate":  delegation,
	"discovery": discovery,
	"edge":      edge,
	"guard":     guard,
	"history":   history,
	"landing":   landing,
	"memory":    idleMemory,
	"review":    review,
	"scale":     scale,
	"show":      show,
	"startup":   startup,
	"status":    status,
	"tools":     toolList,
	"try":       try,
	"unused":    unusedBranch,
	"view":      inView,
}

// guarded names the groups that run the guard, and so are measured in a network of their own.
var guarded = []string{"checks", "crowd", "scale", "try", "unused"}

func main() {
	playPart()
	names := slices.Sorted(maps.Keys(groups))
	rounds := flag.Int("rounds", 15, "samples of each contender per measure")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: go run ./bench [-rounds N] [GROUP...]\ngroups: %s\n", strings.Join(names, ", "))
	}
	flag.Parse()
	if *rounds < 1 || slices.ContainsFunc(flag.Args(), func(name string) bool { return groups[name] == nil }) {
		flag.Usage()
		os.Exit(2)
	}
	if flag.NArg() > 0 {
		names = flag.Args()
	}
	if err := run(names, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names []string, rounds int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "drawbridge-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	a, err := newArena(ctx, dir, rounds)
	if err != nil {
		return err
	}
	var rows []row
	var failures error
	for _, name := range names {
		fmt.Fprintln(os.Stderr, "measuring", name)
		var measured []row
		if slices.Contains(guarded, name) {
			measured, err = a.measureOnIsland(name)
		} else {
			measured, err = groups[name](ctx, a)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
			continue // so that one fault does not cost the other groups' figures
		}
		rows = append(rows, measured...)
	}
	return errors.Join(printTable(os.Stdout, rows), failures)
}
