package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/delegate"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/home"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/turn"
)

// turnFlags are the flags of a command that starts a job.
type turnFlags struct {
	delegate.Request
	isolation, schema     string
	skip, sandbox, detach bool
	guard                 guardFlags
	checks                turn.CheckOptions
}

// addJobFlags adds what every command that starts a job has.
func addJobFlags(cmd *cobra.Command, r *delegate.Request, detach *bool) {
	flags := cmd.Flags()
	r.TimeoutSeconds = flags.Int("timeout-seconds", int(delegate.DefaultTimeout.Seconds()),
		"stop a turn after `N` seconds")
	flags.IntVar(&r.Fix, "fix", 0, "send failed checks back to the agent, up to `N` times")
	flags.BoolVar(detach, "detach", false, "leave the agent working in the background")
}

func (f *turnFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Mode, "mode", "",
		"the agent's `MODE`: plan (it only reads) or accept-edits (it may edit its view)")
	flags.StringVar(&f.Model, "model", "", "the `NAME` of the model, as the CLI spells it")
	flags.StringVar(&f.Effort, "effort", "", "the `LEVEL` of reasoning, such as low or high")
	flags.StringVar(&f.Agent, "agent", "", "the `NAME` of one of the CLI's own agents")
	flags.StringVar(&f.schema, "json-schema", "", "require an answer that fits the schema in `FILE`, or given inline")
	flags.StringArrayVar(&f.AddDirs, "add-dir", nil, "also show the agent `DIR`, read-only (repeatable)")
	flags.BoolVar(&f.skip, "skip-permissions", true,
		"let the agent act without asking, where the sandbox is enforced; =false turns that off")
	flags.BoolVar(&f.sandbox, "sandbox", false, "turn on the CLI's own sandbox too")
	addJobFlags(cmd, &f.Request, &f.detach)
	addCheckFlags(cmd, &f.checks)
	f.guard.add(cmd)
	addPurposeFlags(cmd, &f.Purpose)
	addIsolationFlag(cmd, &f.isolation)
}

// start runs a turn whose prompt is words, or else standard input.
func (a *front) start(cmd *cobra.Command, f *turnFlags, words []string, follow *delegate.Follow) error {
	isolation, err := sandbox.ParseIsolation(f.isolation)
	if err != nil {
		return usageError{err}
	}
	guard, err := f.guard.guard()
	if err != nil {
		return err
	}
	// Only what is given overrides what a conversation had.
	if cmd.Flags().Changed("skip-permissions") {
		f.SkipPermissions = &f.skip
	}
	if cmd.Flags().Changed("sandbox") {
		f.Sandbox = &f.sandbox
	}
	if err := f.read(words); err != nil {
		return err
	}
	return a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
		cwd, _ := os.Getwd() // without one, the agent works in the project
		if _, inside := paths.Inside(g.Workspace.Dir(), paths.Real(cwd)); f.Dir == "" && follow == nil {
			f.Dir = g.Workspace.Dir()
			if inside {
				f.Dir = cwd
			}
		}
		bounds := delegate.Bounds{Isolation: isolation, Guard: guard, Checks: f.checks}
		if follow == nil && delegate.IsRace(f.CLI) {
			race, err := delegate.StartRace(g, bounds, f.Request)
			if err != nil {
				return err
			} else if f.detach {
				return a.showRace(ctx, g, race)
			}
			return a.attendRace(ctx, g, race)
		}
		id, err := delegate.Start(g, bounds, f.Request, follow)
		if err != nil {
			return err
		}
		if f.detach {
			return a.showJob(g, id)
		}
		return a.attend(ctx, g, id, isolation)
	})(cmd, nil)
}

// read takes in the prompt, the schema and the folders.
func (f *turnFlags) read(words []string) (err error) {
	f.Prompt = strings.Join(words, " ")
	if f.Prompt == "" || f.Prompt == "-" {
		if isTerminal(os.Stdin) {
			say("Type the prompt, then Ctrl-D.")
		}
		if f.Prompt, err = readText(os.Stdin, delegate.MaxPrompt); err != nil {
			return err
		}
	}
	if f.schema != "" && !strings.HasPrefix(strings.TrimSpace(f.schema), "{") {
		file, err := os.Open(f.schema)
		if err != nil {
			return fault.New(fault.InvalidInput, "cannot read the schema: %w", err).
				Then("name a file, or give the JSON itself")
		}
		defer file.Close()
		if f.schema, err = readText(file, delegate.MaxSchema); err != nil {
			return err
		}
		f.schema = cmp.Or(f.schema, " ") // an empty file is a wrong schema, not none
	}
	if f.schema != "" {
		f.JSONSchema, _ = json.Marshal(f.schema) // as a string, so that the runner words its faults
	}
	for i := range f.AddDirs {
		if f.AddDirs[i], err = filepath.Abs(f.AddDirs[i]); err != nil {
			return err
		}
	}
	if f.Dir != "" {
		f.Dir, err = filepath.Abs(f.Dir)
	}
	return err
}

func (a *front) run() *cobra.Command {
	var f turnFlags
	builtIn := strings.Join(delegate.Names(delegate.CLIs), ", ")
	cmd := &cobra.Command{
		Use:   "run CLI[,CLI...] [PROMPT]",
		Short: "Hand a task to a coding agent, and review what it changed",
		Long: `Hand a task to an agent's CLI (` + builtIn + `),
or to any agent that speaks ACP. It works unattended on a private view, its
edits become a plan, and the plan's checks run before you are asked.

Several CLIs race: each gets the task in a view of its own, and "drawbridge
compare" sets their work side by side.

Without PROMPT, the task is read from standard input. Ctrl-C stops the job, and
its edits so far still become a plan.`,
		Example: `  drawbridge run claude "Make the failing test pass" --label fix
  drawbridge run claude "Speed up the parser" --check "make test" --fix 2
  drawbridge run claude,codex,gemini "Add a dark theme"
  drawbridge run codex --mode plan < question.md`,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			if h, err := home.Find(); err == nil && len(args) == 0 {
				all, _ := delegate.All(h) // a completion has nowhere to report an error
				names = delegate.Names(delegate.Offered(all))
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("name the CLI to run: %s", builtIn)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.CLI = args[0]
			if err := checkCLIs(f.CLI); err != nil {
				return err
			}
			return a.start(cmd, &f, args[1:], nil)
		},
	}
	cmd.Flags().StringVar(&f.Label, "label", "", "give the conversation a `NAME` to continue it by")
	cmd.Flags().StringVar(&f.Dir, "cwd", "", "start the agent in `DIR`, inside the project")
	f.add(cmd)
	return cmd
}

// checkCLIs refuses a mistyped name before a prompt is typed.
func checkCLIs(list string) error {
	h, err := home.Find()
	for name := range strings.SplitSeq(list, ",") {
		if err == nil {
			_, err = delegate.Named(h, strings.TrimSpace(name))
		}
	}
	if fault.Is(err, fault.InvalidInput) {
		return usageError{err}
	}
	return err
}

func (a *front) resume() *cobra.Command {
	var f turnFlags
	var follow delegate.Follow
	cmd := &cobra.Command{
		Use:   "continue [PROMPT]",
		Short: "Send an agent a follow-up to its last task",
		Long: `Send a follow-up to a conversation: the latest, unless one is named. It keeps
its view and its settings, and its new plan replaces the pending one. If you have
denied its plan, the agent gets your reason and comments too.`,
		Example: `  drawbridge continue --label fix "Add a test for the empty case too"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			follow.Last = !cmd.Flags().Changed("label") && !cmd.Flags().Changed("session") &&
				!cmd.Flags().Changed("conversation")
			return a.start(cmd, &f, args, &follow)
		},
	}
	cmd.Flags().StringVar(&f.Label, "label", "", "continue the conversation of this `NAME`")
	cmd.Flags().StringVar(&follow.Session, "session", "", "another spelling of --label `NAME`")
	cmd.Flags().StringVar(&follow.ConversationID, "conversation", "", "continue the conversation with this `ID`")
	cmd.Flags().StringVar(&f.CLI, "cli", "", "choose among the conversations of this `CLI` only")
	f.add(cmd)
	return cmd
}
