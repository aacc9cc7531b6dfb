package cli

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"drawbridge/internal/testkit"
)

func TestCommandsAndFlagsOnlyGrow(t *testing.T) {
	testkit.OnlyGrows(t, "testdata/surface.txt", surfaceOf(new(front).root()), *update)
}

func surfaceOf(cmd *cobra.Command) []string {
	facts := []string{cmd.CommandPath()}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		facts = append(facts, fmt.Sprintf("%s --%s %s %q", cmd.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
		if f.Shorthand != "" {
			facts = append(facts, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name))
		}
	})
	for _, sub := range cmd.Commands() {
		facts = append(facts, surfaceOf(sub)...)
	}
	return facts
}
