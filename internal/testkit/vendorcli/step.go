package vendorcli

import "net/http"

// A Request is what a CLI sent to the model, whatever the wire format.
type Request struct {
	// CLI is the sender.
	CLI *CLI
	// Prompt is the user's latest message, with any context the CLI wrapped it in.
	Prompt string
	// Conversation is the text of all messages and tool results, oldest first.
	Conversation string
	// Results holds what each tool call since Prompt returned.
	Results []string
	// Body is the request as sent, with the system prompt, tools and settings.
	Body string
	// Header is the request's, with its credentials.
	Header http.Header
}

// LastResult returns what the latest tool call returned, or "" before the first.
func (r Request) LastResult() string {
	if len(r.Results) == 0 {
		return ""
	}
	return r.Results[len(r.Results)-1]
}

// A Step is one reply from the model. Each CLI gets it in terms of its own tools.
type Step interface{ step() }

type (
	say       struct{ text string }
	submit    struct{ value any }
	shell     struct{ command string }
	writeFile struct{ path, content string }
	fail      struct{ status int }
	callTool  struct {
		server, tool string
		arguments    any
	}
)

func (say) step()       {}
func (submit) step()    {}
func (shell) step()     {}
func (writeFile) step() {}
func (fail) step()      {}
func (callTool) step()  {}

// Say ends the turn with text.
func Say(text string) Step { return say{text} }

// Submit gives the answer to a run that has a JSON Schema. Only Claude Code and
// Codex take one.
func Submit(value any) Step { return submit{value} }

// Shell runs a command with the CLI's shell tool.
func Shell(command string) Step { return shell{command} }

// WriteFile creates a file with the CLI's editing tool. The path may be
// relative to the CLI's working directory. Codex always ends it with a newline.
func WriteFile(path, content string) Step { return writeFile{path, content} }

// CallTool calls an MCP server's tool. The arguments must marshal to a JSON object.
func CallTool(server, tool string, arguments any) Step { return callTool{server, tool, arguments} }

// Fail answers the request with an HTTP error.
func Fail(status int) Step { return fail{status} }

// Steps returns a script that answers every prompt with steps, in order, and
// then says "Done.".
func Steps(steps ...Step) func(Request) Step {
	return func(r Request) Step {
		if len(r.Results) < len(steps) {
			return steps[len(r.Results)]
		}
		return Say("Done.")
	}
}
