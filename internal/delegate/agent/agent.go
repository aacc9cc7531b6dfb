// Package agent is what the runner and the adapters of agent CLIs share.
//
// An adapter is one [CLI] value. It turns a [Turn] into an [Invocation], and
// its [Decoder] turns what the program prints into calls on a [Progress]. One that
// has to answer the program is a [Talker].
package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/sandbox"
)

// A CLI is the adapter for one agent's command-line program.
type CLI struct {
	Name  string // the command, and the value of the cli argument
	Title string
	// Executable is its program, if that is not Name.
	Executable string
	// ProgramEnv names a variable that says where the program is, if there is one.
	ProgramEnv string
	// Has lists the options that it can honour. Any other is refused.
	Has []Option
	// Profile says what it needs of the user's home folder and environment.
	Profile func(userHome string) sandbox.Profile
	// Invoke must have no effects: it is also called just to check a request.
	Invoke func(Turn) (Invocation, error)
	Decode func(Turn, *Progress) Decoder
	// SignIn finds out whether a run would be let in, without spending quota.
	// It does what is slow or needs the network only if thorough is set. It is nil
	// for a program that cannot be asked anything outside a run.
	SignIn func(ctx context.Context, ask Ask, thorough bool) SignIn
	// SignInHelp is the next step for someone who is signed out.
	SignInHelp string
}

// An Option is an argument of a run that not every CLI has.
type Option string

// The options.
const (
	Model      Option = "model"
	Effort     Option = "effort"
	Agent      Option = "agent"
	Sandbox    Option = "sandbox"
	AddDirs    Option = "add_dirs"
	JSONSchema Option = "json_schema"
)

// A Turn is one prompt to one conversation. Its paths are as the program sees them.
type Turn struct {
	Prompt string
	Resume string // the conversation's id; empty for a new one
	Dir    string
	// Temp is where the files of the [Invocation] will be.
	Temp    string
	Timeout time.Duration
	// Advice is what the model should know of its sandbox, for a CLI that can
	// add to its system prompt.
	Advice string

	Permissions Permissions
	// ReadOnly is plan mode. The kernel enforces it if Confined is set, and
	// otherwise the CLI must, as far as it can.
	ReadOnly bool
	// Confined is true if the kernel blocks writes outside the view.
	Confined bool

	Model, Effort, Agent string
	Sandbox              bool // the CLI's own
	AddDirs              []string
	Schema               json.RawMessage
}

// Unchecked reports whether the CLI's own checks may be off. They stay on where
// nothing else would hold it to plan mode.
func (t Turn) Unchecked() bool { return t.Permissions == SkipAll && (t.Confined || !t.ReadOnly) }

// Permissions are what a CLI may do without asking, since nobody could answer.
type Permissions int

// The permissions.
const (
	AskAlways   Permissions = iota // so it only reads
	AcceptEdits                    // it edits files; commands are up to its own rules
	SkipAll
)

// An Invocation is how to start a turn.
type Invocation struct {
	Args  []string // never the prompt: other users can read arguments, and their size is limited
	Env   []string
	Stdin string            // sent through a pipe, which is then closed unless the decoder is a [Talker]
	Files map[string]string // content by name, put in [Turn.Temp]
	// PermissionMode is the CLI's own name for the mode that Args select.
	PermissionMode string
	// Withheld says why the CLI runs in its restricted mode although the turn
	// has [SkipAll].
	Withheld string
}

// Flag adds a flag with its value, unless that is empty.
func (i *Invocation) Flag(name, value string) {
	if value != "" {
		i.Args = append(i.Args, name, value)
	}
}

// A Decoder reads one run's output. Calls to it never overlap.
type Decoder interface {
	// Stdout gets each line, which may be anything and is valid only for the call.
	Stdout(line []byte)
	// End gets the exit status and the start and end of standard error.
	End(status int, stderr string)
}

// A Talker is a [Decoder] that answers its program.
type Talker interface {
	Decoder
	// Begin gets the program's input. Closing that tells the program to exit, and soon makes it.
	Begin(*Input)
	// Stop asks the program to end its turn now.
	Stop()
}

// A SignIn is the answer to whether a CLI is signed in.
type SignIn string

// The answers.
const (
	Authenticated   SignIn = "authenticated"
	Unauthenticated SignIn = "unauthenticated"
	SignInUnknown   SignIn = "unknown"
)

// Program returns the absolute path of the CLI's executable.
func (c *CLI) Program() (string, error) {
	name, next := cmp.Or(c.Executable, c.Name), "install it, and put it on PATH"
	if c.ProgramEnv != "" {
		next += " or in " + c.ProgramEnv
	}
	if given := os.Getenv(c.ProgramEnv); given != "" {
		name, next = given, "correct "+c.ProgramEnv
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fault.New(fault.Unavailable, "%s is not installed: there is no program %s", c.Title, name).
			Then("%s", next)
	}
	return filepath.Abs(path)
}
