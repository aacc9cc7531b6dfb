package ref

import (
	"context"
	"os"
	"path"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/mdtext"
)

// A promotion is a candidate's file that approval would write.
type promotion struct {
	move
	data []byte
}

func (r *Ref) promotions() (all []promotion, err error) {
	if r.State != ready && r.State != previewReady {
		return nil, fault.New(fault.Conflict, "%s cannot be approved while it is %s", r.Name, r.State).
			Then("%s", r.Next())
	}
	taken := map[string]bool{}
	for i := range r.Requirements {
		q := &r.Requirements[i]
		if q.Status != previewReady {
			continue
		}
		for _, m := range q.Candidate.moves() {
			data, err := r.content(q, m)
			if err != nil {
				return nil, err
			}
			if taken[strings.ToLower(m.to)] {
				return nil, fault.New(fault.Conflict, "two candidates would both become %s", m.to).
					Then("rename one, and preview it again")
			}
			all, taken[strings.ToLower(m.to)] = append(all, promotion{m, data}), true
		}
	}
	return all, nil
}

// Review is what the person must see to approve: the report, and every file that
// approval creates. It fails if the ref cannot be approved yet.
func (r *Ref) Review() (string, error) {
	all, err := r.promotions()
	text := r.Markdown()
	for _, p := range all {
		text += "\n## Approval creates " + mdtext.Inline(p.to) + "\n" + mdtext.Fence("", string(p.data))
	}
	return text, err
}

// Approve records that the person saw the [Ref.Review] of shownHash and agreed,
// and moves its candidates into the project.
func Approve(ctx context.Context, g *gate.Gate, name, shownHash string, channel plan.Channel) error {
	r, err := Open(g.Workspace, name)
	if err != nil {
		return err
	}
	if r.Hash != shownHash {
		return artifact.ChangedSinceShown(r.File())
	}
	all, err := r.promotions()
	if err != nil {
		return err
	}
	for _, p := range all {
		if err := artifact.WriteFile(r.Project, p.to, p.data); err != nil {
			return err
		}
	}
	for q := r.first(previewReady); q != nil; q = r.first(previewReady) {
		r.set(q, approved, "approve", "It became "+q.Candidate.TargetComponent+".")
	}
	// A ref that is only being confirmed stays as its author wrote it.
	if len(all) > 0 {
		if err := r.save(ctx); err != nil {
			return err
		}
		r.removeCandidates(all)
	}
	return artifact.Approve(ctx, g, r.Subject(), channel)
}

// removeCandidates keeps a component from being listed twice. CocoFrame's own
// stay, since its preview routes import them.
func (r *Ref) removeCandidates(all []promotion) {
	root, err := os.OpenRoot(r.Project.Dir())
	if err != nil {
		return
	}
	defer root.Close()
	for _, p := range all {
		// A folder goes only once it is empty, and a leftover does no harm.
		for name := p.from; name != p.to && strings.HasPrefix(name, r.Dir()+"/"); name = path.Dir(name) {
			_ = root.Remove(name)
		}
	}
}
