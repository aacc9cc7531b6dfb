package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
)

const interviewHelp = `Each answer is saved as you give it. In place of an answer:
  Enter  skip for now      :na [WHY]  does not apply      :assume TEXT  a guess      :quit  stop`

// interview asks on the terminal until no question is open but those skipped.
// It calls open after each answer, since one answer can raise other questions.
func interview(
	ctx context.Context, open func() []artifact.Question, save func(artifact.Question, artifact.Answer) error,
) error {
	c, ok := openConsole()
	if !ok {
		return fault.New(fault.InvalidInput, "an interview needs a terminal, and there is none").
			Then("run it in one, or use the `answer` command")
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
		asked[q.ID] = true
		if len(lines) == 0 {
			continue
		}
		status := artifact.Answered
		switch word, rest, _ := strings.Cut(lines[0], " "); word {
		case ":quit", ":q":
			return nil
		case ":na":
			status = artifact.NotApplicable
			lines[0] = rest
		case ":assume":
			status = artifact.Assumed
			lines[0] = rest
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
			fmt.Fprintln(c.out,
				"  :na, :assume and :quit work at the start of an answer; nothing else may begin with a colon.")
		case !several:
			return []string{line}, nil
		default:
			lines = append(lines, line)
		}
	}
}
