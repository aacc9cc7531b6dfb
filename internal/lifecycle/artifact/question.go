package artifact

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/plainjson"
)

// A QuestionType is the form that an answer takes.
type QuestionType string

// The types of question.
const (
	Text       QuestionType = "text"
	List       QuestionType = "list"
	Choice     QuestionType = "choice"
	Structured QuestionType = "structured"
)

// A Question is one step of an interview.
type Question struct {
	ID           string       `json:"id"`
	Section      string       `json:"section,omitempty"`
	Prompt       string       `json:"prompt"`
	Why          string       `json:"why"`
	Type         QuestionType `json:"type"`
	Required     bool         `json:"required"`
	Options      []string     `json:"options,omitempty"`
	ResponseHint string       `json:"responseHint,omitempty"`
}

// String puts the question in a line, with the form of its answer.
func (q Question) String() string {
	return fmt.Sprintf("%s (%s): %s", q.ID, cmp.Or(strings.Join(q.Options, ", "), string(q.Type)), q.Prompt)
}

// A Status says how a question was dealt with.
type Status string

// The statuses. The first two need a value, and the last leaves a question open.
const (
	Answered      Status = "answered"
	Assumed       Status = "assumed"
	NotApplicable Status = "not-applicable"
	Deferred      Status = "deferred"
)

// An Answer is what an artifact holds for a question.
type Answer struct {
	Status    Status          `json:"status"`
	Value     json.RawMessage `json:"value,omitempty"`
	UpdatedAt string          `json:"updatedAt"`
}

// Resolved reports whether a closes its question. The zero Answer does not.
func (a Answer) Resolved() bool { return a.Status != "" && a.Status != Deferred }

// Problem says what is wrong with a, or "".
func (a Answer) Problem() string {
	switch a.Status {
	case Answered, Assumed:
		if len(a.Items()) == 0 {
			return "has no value"
		}
	case NotApplicable, Deferred:
	default:
		return fmt.Sprintf("has the status %.40q, which is not answered, assumed, not-applicable or deferred", a.Status)
	}
	return ""
}

// Items is a's value in words: one string for each item of a list or member of
// an object, and none if it is blank.
func (a Answer) Items() []string {
	n, err := parse(a.Value)
	if err != nil {
		return nil
	}
	return n.words()
}

func (n *node) words() []string {
	if n.open == 0 {
		text := n.scalar
		_ = json.Unmarshal([]byte(n.scalar), &text) // a number stays as it is written
		text = strings.TrimSpace(text)
		if text == "" || n.scalar == "null" {
			return nil
		}
		return []string{text}
	}
	var all []string
	for i, item := range n.items {
		text := strings.Join(item.words(), "; ")
		if n.open == '{' {
			if item.open != 0 {
				text = "(" + text + ")"
			}
			text = n.keys[i] + ": " + text
		}
		if text != "" {
			all = append(all, text)
		}
	}
	return all
}

// Answer makes an answer of what a person typed: several words are a list's
// items, and one may be a JSON array or object.
func (q Question) Answer(status Status, typed ...string) (Answer, error) {
	a := Answer{Status: status, UpdatedAt: Now()}
	var words []string
	for _, word := range typed {
		word = strings.TrimSpace(word)
		if word != "" {
			words = append(words, word)
		}
	}
	var value any = strings.Join(words, " ")
	if len(words) == 1 && looksLikeJSON(words[0]) && q.Type != Choice {
		if _, err := parse([]byte(words[0])); err != nil {
			return a, fault.New(fault.InvalidInput, "the answer to %s starts as JSON, but %w", q.ID, err).
				Then("mend it, or give plain text")
		}
		value = json.RawMessage(words[0])
	} else if q.Type == List || q.Type == Structured && len(words) > 1 {
		value = words
	}
	if len(words) > 0 {
		a.Value, _ = plainjson.Compact(value) // strings, or JSON that was just parsed
	}
	if problem := a.Problem(); problem != "" {
		return a, fault.New(fault.InvalidInput, "the answer to %s %s", q.ID, problem).
			Then("give a value, or the status not-applicable or deferred")
	}
	if !q.Allows(a) {
		return a, fault.New(fault.InvalidInput, "%.60q is not an answer to %s", value, q.ID).
			Then("choose from %s", strings.Join(q.Options, ", "))
	}
	return a, nil
}

// Allows reports whether a, if it makes a choice, makes one of q's.
func (q Question) Allows(a Answer) bool {
	return q.Type != Choice || a.Status != Answered && a.Status != Assumed ||
		slices.Contains(q.Options, strings.Join(a.Items(), " "))
}

// looksLikeJSON is false of prose such as "[Save] is disabled".
func looksLikeJSON(text string) bool {
	if text[0] != '[' && text[0] != '{' {
		return false
	}
	return json.Valid([]byte(text)) || strings.IndexAny(strings.TrimSpace(text[1:]), `"{`) == 0
}
