package plan

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"drawbridge/internal/fault"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/clip"
)

// The limits of a decision's comments, which keep them within one reply to an agent.
const (
	MaxComments    = 50
	MaxCommentText = 12000 // characters, in all
)

// A Side is the version of a file whose lines a [Comment] counts.
type Side string

// The sides.
const (
	OldSide Side = "old"
	NewSide Side = "new"
)

// A Comment is what a person said of one line of a plan.
type Comment struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Side Side   `json:"side"`
	Text string `json:"text"`
}

// Place names the line, as in "a.go:12" or "a.go:12 (old)".
func (c Comment) Place() string {
	if c.Side == OldSide {
		return fmt.Sprintf("%s:%d (old)", c.Path, c.Line)
	}
	return fmt.Sprintf("%s:%d", c.Path, c.Line)
}

// AdmitComments returns comments as a record keeps them. Too many are refused
// and not cut, since the person can still shorten them.
func (p *Plan) AdmitComments(comments []Comment) ([]Comment, error) {
	var kept []Comment
	length := 0
	for _, c := range comments {
		c.Text = strings.TrimSpace(strings.ReplaceAll(c.Text, "\r\n", "\n"))
		if c.Text == "" {
			continue
		}
		length += utf8.RuneCountInString(c.Text)
		if length > MaxCommentText || len(kept) == MaxComments {
			return nil, fault.New(fault.InvalidInput, "a decision takes at most %d comments, of %d characters in all",
				MaxComments, MaxCommentText).
				Then("shorten or remove some")
		}
		_, planned := p.Changes.Index(c.Path)
		if !planned || c.Line < 1 || c.Side != OldSide && c.Side != NewSide {
			return nil, fault.New(fault.InvalidInput, "the comment on %.200q is not on a line of plan %s",
				c.Place(), clip.ID(p.ID)).
				Then("remove it")
		}
		c.Text = secret.Redact(c.Text)
		kept = append(kept, c)
	}
	return kept, nil
}
