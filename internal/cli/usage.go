package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// refuseUnknownCommands makes every group below cmd print its help when it is
// given nothing, and fail on a word that is none of its commands. Cobra reports
// success for those.
func refuseUnknownCommands(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		if sub.HasSubCommands() && sub.Use == sub.Name() {
			sub.Args = noArgs
			if !sub.Runnable() {
				sub.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
			}
		}
		refuseUnknownCommands(sub)
	}
}

// guesses are what people who know other tools type in place of a command.
func guesses(command string) []string {
	return map[string][]string{
		"list": {"status", "plans"}, "show": {"diff"}, "approve": {"apply", "accept"}, "deny": {"reject"},
		"undo": {"revert"}, "audit": {"log", "history"}, "install": {"init", "setup"}, "mcp": {"serve"},
	}[command]
}

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if !cmd.HasSubCommands() {
		return usagef("`%s` takes no argument, and was given %.40q", cmd.CommandPath(), args[0])
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return usagef("`%s` has no command %.40q; it has %s", cmd.CommandPath(), args[0], strings.Join(names, ", "))
}

// argsAsInUse accepts the arguments that a command's usage line names.
func argsAsInUse(cmd *cobra.Command, args []string) error {
	_, names, _ := strings.Cut(cmd.Use, " ")
	required, _, _ := strings.Cut(names, "[")
	if len(args) < len(strings.Fields(required)) ||
		len(args) > len(strings.Fields(names)) && !strings.Contains(names, "...") {
		return usagef("give %s", names)
	}
	return nil
}

// help replaces cobra's, which reports success for a command that does not exist.
func help() *cobra.Command {
	return &cobra.Command{
		Use: "help [COMMAND]", Short: "Explain a command",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return usageError{err}
			}
			if topic.HasSubCommands() && len(rest) > 0 {
				return noArgs(topic, rest)
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}
