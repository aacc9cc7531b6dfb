package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/audit"
	"drawbridge/internal/diff"
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/lifecycle/artifact"
)

// An approvalRequest puts one version of an artifact before the person.
type approvalRequest struct {
	subject artifact.Subject
	state   artifact.Approval
	text    string // the content that subject.Hash is the hash of
	// record reads the artifact again, refuses if its hash has moved, and approves it.
	record func() error
}

func addYesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVar(yes, "yes", false, "do not ask, if your config has scripted_approval = true")
}

// approveArtifact asks by the same rule as for a plan, and reports the outcome.
func (a *app) approveArtifact(ctx context.Context, g *gate.Gate, yes bool, r approvalRequest) error {
	config, err := g.Home().Config()
	if err != nil {
		return err
	}
	if r.state != artifact.Approved {
		if !yes || !config.ScriptedApproval {
			if err := askApproval(ctx, g, yes, r); err != nil {
				return err
			}
		}
		if err := r.record(); err != nil {
			return err
		}
	}
	switch {
	case a.json:
		return printJSON(struct {
			artifact.Subject
			Approval artifact.Approval `json:"approval"`
		}{r.subject, artifact.Approved})
	case r.state == artifact.Approved:
		say("The %s is approved already.", r.subject)
	default:
		say("Approved %s (%.12s). The approval lapses if its content changes.", r.subject, r.subject.Hash)
	}
	return nil
}

func askApproval(ctx context.Context, g *gate.Gate, yes bool, r approvalRequest) error {
	const scripted = "--yes works only with scripted_approval = true in %s"
	c, ok := openConsole()
	if !ok {
		// The refusal stands even if it cannot be recorded.
		_ = g.Note(ctx, audit.Event{Type: audit.DecisionRefused, Subject: r.subject.String(), Code: fault.ApprovalRequired, Channel: string(gate.ByCLI)})
		return fault.New(fault.ApprovalRequired, "approving needs a person at a terminal, and there is none").
			Then("run it in a terminal; "+scripted, g.Home().ConfigPath())
	}
	defer c.close()
	if yes {
		warn(scripted, g.Home().ConfigPath())
	}
	text := r.text
	if r.state != artifact.Unapproved {
		text += fmt.Sprintf("\nThe %s %s.\n", r.subject, r.state.Explain())
	}
	if err := writeVisible(c.out, text); err != nil {
		return err
	}
	answer, err := c.ask(ctx, fmt.Sprintf("\nApprove %s (%.12s)? [y/N] ", diff.Visible(r.subject.String()), r.subject.Hash))
	if err != nil || strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes") {
		return err
	}
	say("Nothing was approved.")
	return errReported
}

// writeVisible prints a document that an agent may have written.
func writeVisible(w io.Writer, text string) error {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(diff.Visible(strings.TrimRight(line, "\r\n")) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

const interviewHelp = `Each answer is saved as you give it. In place of an answer:
  Enter  skip for now      :na [WHY]  does not apply      :assume TEXT  a guess      :quit  stop`

// interview asks on the terminal until no question is open but those skipped.
// It calls open after each answer, since one answer can raise other questions.
func interview(ctx context.Context, open func() []artifact.Question, save func(artifact.Question, artifact.Answer) error) error {
	c, ok := openConsole()
	if !ok {
		return fault.New(fault.InvalidInput, "an interview needs a terminal, and there is none").Then("run it in one, or use the `answer` command")
	}
	defer c.close()
	fmt.Fprintln(c.out, interviewHelp)
	for asked := map[string]bool{}; ; {
		left := slices.DeleteFunc(slices.Clone(open()), func(q artifact.Question) bool { return asked[q.ID] })
		if len(left) == 0 {
			return nil
		}
		q := left[0]
		lines, err := c.pose(ctx, q, len(left))
		if err != nil {
			return err
		}
		if asked[q.ID] = true; len(lines) == 0 {
			continue
		}
		status := artifact.Answered
		switch word, rest, _ := strings.Cut(lines[0], " "); word {
		case ":quit", ":q":
			return nil
		case ":na":
			status, lines[0] = artifact.NotApplicable, rest
		case ":assume":
			status, lines[0] = artifact.Assumed, rest
		}
		if n, err := strconv.Atoi(lines[0]); err == nil && n >= 1 && n <= len(q.Options) {
			lines[0] = q.Options[n-1]
		}
		answer, err := q.Answer(status, lines...)
		if err != nil {
			printError(err)
			asked[q.ID] = false
		} else if err := save(q, answer); err != nil {
			return err
		}
	}
}

// pose shows a question and returns the lines of its answer.
func (c *console) pose(ctx context.Context, q artifact.Question, left int) (lines []string, err error) {
	fmt.Fprintf(c.out, "\n[%s, %d left] %s\n  %s\n", q.ID, left, q.Prompt, q.Why)
	for i, option := range q.Options {
		fmt.Fprintf(c.out, "  %d. %s\n", i+1, option)
	}
	prompt, several := "> ", q.Type == artifact.List || q.Type == artifact.Structured
	if several {
		prompt = "- "
		fmt.Fprintln(c.out, "  One item a line; an empty line ends the list.")
	}
	for {
		line, err := c.ask(ctx, prompt)
		if err != nil || line == "" {
			return lines, err
		}
		word, _, _ := strings.Cut(line, " ")
		switch {
		case len(lines) == 0 && (word == ":quit" || word == ":q" || word == ":na"):
			return []string{line}, nil
		case strings.HasPrefix(word, ":") && (len(lines) > 0 || word != ":assume"):
			fmt.Fprintln(c.out, "  :na, :assume and :quit work at the start of an answer; nothing else may begin with a colon.")
		case !several:
			return []string{line}, nil
		default:
			lines = append(lines, line)
		}
	}
}
