package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/workspace"
)

// Questions lists what s asks, given its mode and its answers so far.
func (s *Spec) Questions() []artifact.Question {
	var active []artifact.Question
	holds := s.conditions()
	for _, e := range catalogue {
		if e.mode.rank() <= s.Mode.rank() && holds[e.when] {
			active = append(active, e.question())
		}
	}
	return active
}

// Open lists the questions that are unanswered or deferred.
func (s *Spec) Open() []artifact.Question {
	return slices.DeleteFunc(s.Questions(), func(q artifact.Question) bool { return s.Answers[q.ID].Resolved() })
}

// FollowUps lists the unanswered questions that an open one's answer may raise, each with when it does.
func (s *Spec) FollowUps() (questions []string) {
	holds := s.conditions()
	for _, e := range catalogue {
		cause, isFollowUp := causes[e.when]
		possible := holds[signIn] || e.section != "authentication"
		open := !s.Answers[e.id].Resolved() && !s.Answers[cause.question].Resolved()
		if isFollowUp && possible && open && !holds[e.when] && e.mode.rank() <= s.Mode.rank() {
			questions = append(questions, fmt.Sprintf("If %s %s, %s", cause.question, cause.answer, e.question()))
		}
	}
	return questions
}

var causes = map[condition]struct{ question, answer string }{
	provider:   {"identity-methods", "names an outside provider"},
	roles:      {"actors", "names roles, such as admin or member"},
	storesData: {"persistence", "is not none"},
	newData:    {"persistence", "includes new"},
}

// conditions follows CocoFrame word for word: a rule that asked more would
// make its approved specs incomplete.
func (s *Spec) conditions() map[condition]bool {
	said := func(id string) string {
		var text string
		if json.Unmarshal(s.Answers[id].Value, &text) != nil {
			text = string(compact(s.Answers[id].Value))
		}
		return strings.ToLower(strings.TrimSpace(text))
	}
	about := strings.ToLower(s.Feature.ID+" "+s.Feature.Title+" "+s.Feature.Brief+" ") + said("objective")
	auth := mentions(about, "auth", "authentication", "login", "log-in", "sign-in",
		"signin", "session", "password", "oauth", "passkey", "magic link")
	data := !slices.Contains([]string{"", "none", "no", "not-applicable", "n/a"}, said("persistence"))
	return map[condition]bool{
		always: true, signIn: auth, storesData: data,
		provider: auth && mentions(said("identity-methods"), "oauth", "google",
			"github", "microsoft", "apple", "facebook", "social"),
		roles: auth && mentions(said("actors"), "role", "admin", "administrator",
			"staff", "member", "manager", "moderator", "permission"),
		newData: data && mentions(said("persistence"), "new", "both", "migration", "schema"),
	}
}

// mentions reports whether text holds one of terms as whole words.
func mentions(text string, terms ...string) bool {
	text = " " + text + " "
	inWord := func(c byte) bool { return c == '_' || 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
	for _, term := range terms {
		for from := 0; ; from++ {
			at := strings.Index(text[from:], term)
			if at < 0 {
				break
			}
			from += at
			if !inWord(text[from-1]) && !inWord(text[from+len(term)]) {
				return true
			}
		}
	}
	return false
}

func compact(value json.RawMessage) []byte {
	var out bytes.Buffer
	_ = json.Compact(&out, value) // only an absent value fails, and it stays empty
	return out.Bytes()
}

var bullet = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([-*]\s+)?(\d+[.)]\s+)?`) })

// Items is the answer to a list question, item by item. A list that was given
// as one text is split where CocoFrame splits it, so that both number it alike.
func (s *Spec) Items(id string) []string {
	a := s.Answers[id]
	if a.Status != artifact.Answered && a.Status != artifact.Assumed {
		return nil
	}
	parts := a.Items()
	if len(parts) == 1 && a.Value[0] == '"' {
		parts = strings.Split(parts[0], "->")
		if len(parts) == 1 {
			parts = strings.FieldsFunc(parts[0], func(r rune) bool { return r == '\n' || r == ';' })
		}
	}
	var items []string
	for _, part := range parts {
		part = bullet().ReplaceAllString(strings.TrimSpace(part), "")
		if part != "" {
			items = append(items, part)
		}
	}
	return items
}

// Criteria lists the acceptance criteria.
func (s *Spec) Criteria() []string { return s.Items("acceptance-criteria") }

// An Issue is an open question.
type Issue struct {
	QuestionID string `json:"questionId"`
	Section    string `json:"section"`
	Code       string `json:"code"`
	Message    string `json:"message"`
}

// A Report says how complete a spec is.
type Report struct {
	Complete bool    `json:"complete"`
	State    State   `json:"state"`
	Answered int     `json:"answered"`
	Total    int     `json:"total"`
	Issues   []Issue `json:"issues"`
	// Unknown lists the answers whose ids are no question's, such as misspelt ones.
	Unknown []string `json:"unknownQuestions,omitempty"`
}

// Check counts the answers. It knows nothing of approval, so its state is Draft or Ready.
func (s *Spec) Check() Report {
	r := Report{Complete: true, State: Ready, Total: len(s.Questions()), Issues: []Issue{}}
	for _, q := range s.Open() {
		code := "missing-answer"
		if s.Answers[q.ID].Status == artifact.Deferred {
			code = "deferred-answer"
		}
		r.Complete, r.State, r.Issues = false, Draft, append(r.Issues, Issue{q.ID, q.Section, code, q.Prompt})
	}
	r.Answered = r.Total - len(r.Issues)
	for _, id := range slices.Sorted(maps.Keys(s.Answers)) {
		if !slices.ContainsFunc(catalogue, func(e entry) bool { return e.id == id }) {
			r.Unknown = append(r.Unknown, id)
		}
	}
	return r
}

// A Status is where a spec stands on this machine.
type Status struct {
	Feature Feature `json:"feature"`
	File    string  `json:"file"`
	Mode    Mode    `json:"mode"`
	Report
	Approval   artifact.Approval `json:"approval"`
	Hash       string            `json:"hash"`
	NextAction string            `json:"nextAction"`
}

// Status adds to [Spec.Check] what the ledger says.
func (s *Spec) Status(w *workspace.Workspace) (Status, error) {
	approval, err := s.Approval(w)
	report := s.Check()
	if approval == artifact.Approved {
		report.State = Approved
	}
	return Status{s.Feature, s.File(), s.Mode, report, approval, s.Hash(), s.NextAction(approval)}, err
}
