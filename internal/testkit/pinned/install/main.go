// Command install downloads the pinned packages that are not yet cached. Given
// the name of a conda package, it installs just that, and prints the folder
// that holds its programs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"drawbridge/internal/testkit/pinned"
)

func main() {
	install := all
	if len(os.Args) > 1 {
		install = one
	}
	if err := install(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func all(ctx context.Context) error {
	errs := make([]error, len(pinned.All)+len(pinned.AllConda))
	var installs sync.WaitGroup
	for i, pkg := range pinned.All {
		installs.Go(func() { _, errs[i] = pkg.Install(ctx) })
	}
	for i, pkg := range pinned.AllConda {
		installs.Go(func() { _, errs[len(pinned.All)+i] = pkg.Install(ctx) })
	}
	installs.Wait()
	return errors.Join(errs...)
}

func one(ctx context.Context) error {
	for _, pkg := range pinned.AllConda {
		if pkg.Name == os.Args[1] {
			bin, err := pkg.Install(ctx)
			fmt.Println(bin)
			return err
		}
	}
	return fmt.Errorf("%q is not among the pinned conda packages, %v", os.Args[1], pinned.AllConda)
}
