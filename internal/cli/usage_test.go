package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryGroupRefusesAnUnknownCommand(t *testing.T) {
	var groups []string
	var collect func(*cobra.Command)
	collect = func(cmd *cobra.Command) {
		// The word after agent may be a project's folder.
		if cmd.HasSubCommands() && cmd.Name() != "agent" {
			groups = append(groups, strings.TrimPrefix(cmd.CommandPath(), "drawbridge"))
		}
		for _, sub := range cmd.Commands() {
			collect(sub)
		}
	}
	collect(new(front).root())
	for _, group := range groups {
		for _, line := range []string{group + " nonsense", "help" + group + " nonsense"} {
			root := new(front).root()
			root.SetOut(io.Discard)
			root.SetArgs(strings.Fields(line))
			if err := root.Execute(); err == nil || !strings.Contains(err.Error(), `"nonsense"`) {
				t.Errorf("%s: got %v, want an error that names the word", line, err)
			}
		}
	}
}
