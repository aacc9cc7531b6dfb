package plan

import (
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
	"drawbridge/internal/text/textfile"
	"drawbridge/internal/workspace"
)

// A Base is where the project's git stood when a plan's work began.
type Base struct {
	Branch string `json:"branch,omitempty"` // empty if HEAD was detached
	Commit string `json:"commit,omitempty"`
}

func (b Base) String() string {
	switch {
	case b.Branch == "":
		return fmt.Sprintf("commit %.7s", b.Commit)
	case b.Commit == "":
		return "branch " + b.Branch
	}
	return fmt.Sprintf("branch %s (%.7s)", b.Branch, b.Commit)
}

// A Commit is one that was made in a view. Its changes are to files as git stores them.
type Commit struct {
	ID string `json:"id"` // in the view
	// Author and Committer are as in git: a name, an address in angle brackets, and a time.
	Author    string  `json:"author"`
	Committer string  `json:"committer"`
	Message   string  `json:"message"`
	Changes   Changes `json:"changes"`
	Renames   Renames `json:"renames,omitempty"`
}

// Subject is the first line of the message.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return subject
}

// Body is the rest of the message.
func (c Commit) Body() string { return strings.Trim(strings.TrimPrefix(c.Message, c.Subject()), "\n") }

// By is the author without the time.
func (c Commit) By() string { return c.Author[:strings.LastIndex(c.Author, ">")+1] }

// Commits follow one another.
type Commits []Commit

// Map returns the commits with what version makes of each of their changes, or without the
// change if that is not ok. Each file starts from where the first of them found it, and a
// commit that no longer changes anything is left out.
func (cs Commits) Map(version func(Commit, workspace.Change) (after workspace.State, ok bool)) (mapped Commits) {
	held := map[workspace.Path]workspace.State{}
	for _, commit := range cs {
		var kept Changes
		for _, c := range commit.Changes {
			if _, seen := held[c.Path]; !seen {
				held[c.Path] = c.Before
			}
			c.Before = held[c.Path]
			if after, ok := version(commit, c); ok && after != c.Before {
				c.After = after
				held[c.Path] = after
				kept = append(kept, c)
			}
		}
		if len(kept) > 0 {
			commit.Changes = kept
			commit.Renames = commit.Renames.Within(kept)
			mapped = append(mapped, commit)
		}
	}
	return mapped
}

// Net returns, for each file that the commits touch, its change from the first to the last.
func (cs Commits) Net() map[workspace.Path]workspace.Change {
	net := map[workspace.Path]workspace.Change{}
	for _, commit := range cs {
		for _, c := range commit.Changes {
			if first, seen := net[c.Path]; seen {
				c.Before = first.Before
			}
			net[c.Path] = c
		}
	}
	return net
}

// Within returns the commits without the files that they change and these changes do not,
// which are left out, or are the person's own work. A file that they change and change back stays.
func (cs Commits) Within(sorted Changes) Commits {
	net := cs.Net()
	return cs.Map(func(_ Commit, c workspace.Change) (workspace.State, bool) {
		_, planned := sorted.Index(c.Path.String())
		return c.After, planned || net[c.Path].Before == net[c.Path].After
	})
}

// A CommitEntry is a commit as results list it.
type CommitEntry struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// Entries lists the commits.
func (cs Commits) Entries() (entries []CommitEntry) {
	for _, c := range cs {
		entries = append(entries, CommitEntry{c.ID, clip.Runes(c.Subject(), 200)})
	}
	return entries
}

// CommitsFor returns the commits that come with a choice of changes. Part of a plan has none.
func (p *Plan) CommitsFor(chosen Changes) Commits {
	if !slices.Equal(chosen, p.Changes) {
		return nil
	}
	return p.Commits
}

// NeedsMessage reports whether committing a choice takes a commit besides the view's.
func (p *Plan) NeedsMessage(chosen Changes) bool {
	net := p.CommitsFor(chosen).Net()
	return slices.ContainsFunc(chosen, func(c workspace.Change) bool { return net[c.Path].After.Hash != c.After.Hash })
}

// Message proposes one for that commit.
func (p *Plan) Message(chosen Changes) string {
	switch {
	case len(p.CommitsFor(chosen)) > 0:
		return "Add what was left uncommitted"
	case len(p.Commits) == 1:
		return strings.TrimSpace(p.Commits[0].Message)
	case p.Origin.Summary == "" && len(chosen) > 0:
		return "Change " + JoinPaths(chosen.Paths())
	case p.Origin.Kind == FromTry:
		return "Run " + p.Origin.Summary
	}
	return p.Origin.Summary
}

// CleanMessage returns a commit's message without what an editor or a browser adds to it.
func CleanMessage(typed string) string {
	text := string(textfile.Decode([]byte(typed)))
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
}

// A Landing is a move of a git branch to commits that are ready for it.
type Landing struct {
	Ref  string `json:"ref"`            // or HEAD, if that is detached
	From string `json:"from,omitempty"` // empty for a branch that is not there yet
	To   string `json:"to"`
	// Commits is how many that adds.
	Commits int `json:"commits"`
	// Index holds the entries that git's index needs, as `update-index --index-info` takes them.
	Index []string `json:"index,omitempty"`
}

// Branch is the short name of the ref.
func (l *Landing) Branch() string { return strings.TrimPrefix(l.Ref, "refs/heads/") }

// Describe says what the landing adds, as in "2 commits on main, which is now at 1a2b3c4".
func (l *Landing) Describe() string {
	return fmt.Sprintf("%s on %s, which is now at %.7s", human.Count(l.Commits, "commit"), l.Branch(), l.To)
}

// Committed says in a sentence what came of the commits that were approved with a plan. It is "" if none were.
func (r *Record) Committed() string {
	switch {
	case r.Status != Completed || r.Decision == nil || r.Decision.Landing == nil:
		return ""
	case r.Execution.Uncommitted != "":
		return "The files were not committed: " + r.Execution.Uncommitted + "."
	case r.Decision.Landing.Commits == 0:
		return "No commit was made, since git has these changes already, or ignores the files."
	}
	return "Made " + r.Decision.Landing.Describe() + "."
}

// CommitErr is for a plan whose files were written without the commits that were approved with them.
func (r *Record) CommitErr() error {
	if r.Execution == nil || r.Execution.Uncommitted == "" {
		return nil
	}
	return fault.New(fault.Conflict,
		"plan %s is written, but not committed: %s", clip.ID(r.ID), r.Execution.Uncommitted).
		Then("commit the files yourself, or run `drawbridge branch %s NAME`", clip.ID(r.ID))
}

// Brief returns the landing without what only the write needs.
func (l *Landing) Brief() *Landing {
	if l == nil {
		return nil
	}
	brief := *l
	brief.Index = nil
	return &brief
}
