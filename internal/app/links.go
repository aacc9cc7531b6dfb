package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/project"
	"drawbridge/internal/project/link"
	"drawbridge/internal/project/source"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

const (
	// maxScanned is how much of a sandbox's changed text is searched for links.
	maxScanned = 16 << 20
	// maxParsed is how many of its files are parsed for them.
	maxParsed = 500
	// maxNamed is how many broken links a refusal or a plan's warnings name.
	maxNamed = 20
)

// added are the links that a change adds to one file.
type added struct {
	file  string
	links []link.Link
	err   error // why the file's links are not known
}

// unchecked turns the failure of the link rule itself into a warning on the first of the changes.
func unchecked(ctx context.Context, changes plan.Changes, err error) ([]plan.Note, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	message := "the plan's links could not be checked: " + fault.From(err).Message
	return []plan.Note{{Path: changes[0].Path.String(), Message: message}}, nil
}

func checkLinks(ctx context.Context, d *plan.Draft, found *plan.Findings) error {
	files, skipped, err := addedBy(d, d.Changes)
	if err != nil {
		return err
	}
	if files, err = withDeclared(d, files, found); err != nil {
		return err
	}
	if len(skipped) > 0 {
		found.Warnings = append(found.Warnings, plan.Note{
			Path: skipped[0],
			Message: fmt.Sprintf("links are not checked in %s from this one on, past the limit of %d files or %d MiB",
				human.Count(len(skipped), "file"), maxParsed, maxScanned>>20),
		})
	}
	results, err := follow(ctx, d, d.Changes, files)
	if err != nil {
		warnings, err := unchecked(ctx, d.Changes, err)
		found.Warnings = append(found.Warnings, warnings...)
		return err
	}
	planned := map[string]bool{}
	for _, c := range d.Changes {
		planned[c.Path.String()] = c.Before == workspace.Absent
	}
	var broken []link.Result
	for _, r := range results {
		if r.Broken() {
			broken = append(broken, r)
			continue
		}
		l := describe(r, planned[r.Found], d.Workflow.Targets)
		found.Links = append(found.Links, l)
		if l.Evidence != "" {
			found.Binding.VerifiedTargetCount++
		}
		if r.Kind == link.ToExternal {
			found.Binding.ExternalTargetCount++
		}
	}
	for _, f := range files {
		if f.err != nil {
			problem := link.ProblemOf(f.file, f.err)
			found.Links = append(found.Links, plan.Link{
				Source: f.file, Line: problem.Line, Reason: "the file does not parse: " + problem.Message,
			})
		}
	}
	warnings, err := object(d.Origin, broken, link.Result.Fault)
	found.Warnings = append(found.Warnings, warnings...)
	return err
}

// withDeclared adds the links that the proposer declares and that were not found, such as those in an object.
func withDeclared(d *plan.Draft, files []added, found *plan.Findings) ([]added, error) {
	for _, t := range d.Workflow.Targets {
		file := workspace.Clean(t.Source)
		l := link.Link{Target: t.Target}
		same := func(known link.Link) bool { return known.Target == l.Target }
		hasIt := func(f added) bool { return f.file == file && slices.ContainsFunc(f.links, same) }
		if slices.ContainsFunc(files, hasIt) {
			continue
		}
		i := slices.IndexFunc(d.Changes, func(c workspace.Change) bool { return c.Path.String() == file })
		if i >= 0 {
			content, err := contentOf(d, d.Changes[i])
			if err != nil {
				return nil, err
			}
			if above, _, holds := strings.Cut(string(content), t.Target); holds {
				l.Line = strings.Count(above, "\n") + 1
				files = append(files, added{file: file, links: []link.Link{l}})
				continue
			}
		}
		found.Links = append(found.Links, plan.Link{
			Source: plan.Label(file, 200), Target: l.Shown(), Reason: "it is declared, but the plan has no such link",
		})
	}
	return files, nil
}

func describe(r link.Result, planned bool, declared []plan.Target) plan.Link {
	l := plan.Link{Source: r.File, Line: r.Line, Target: r.Shown(), Kind: string(r.Kind)}
	vouches := func(t plan.Target) bool { return t.Is(r.File, r.Target) && t.Vouched() }
	switch {
	case r.Kind == link.ToExternal && slices.ContainsFunc(declared, vouches):
		l.Evidence = "provider"
	case r.Status != link.Verified:
		l.Reason = r.Why
	case r.Kind == link.ToAnchor:
		l.Evidence = "document"
	case planned:
		l.Evidence = "planned"
	default:
		l.Evidence = "inspected"
	}
	return l
}

// checkStranding finds the links of the chosen files that are dead only for
// want of the others.
func checkStranding(ctx context.Context, all *plan.Draft, chosen []workspace.Change) ([]plan.Note, error) {
	if slices.Equal(chosen, all.Changes) {
		return nil, nil
	}
	files, _, err := addedBy(all, chosen)
	if err != nil {
		return nil, err
	}
	alone, err := follow(ctx, all, chosen, files)
	if err != nil {
		return unchecked(ctx, chosen, err)
	}
	if !slices.ContainsFunc(alone, link.Result.Broken) {
		return nil, nil
	}
	together, err := follow(ctx, all, all.Changes, files)
	if err != nil {
		return unchecked(ctx, chosen, err)
	}
	var stranded []link.Result
	for i, r := range together {
		if alone[i].Broken() && !r.Broken() {
			stranded = append(stranded, r)
		}
	}
	return object(all.Origin, stranded, func(r link.Result) *fault.Error {
		needed := "another file of the plan"
		if slices.ContainsFunc(all.Changes, func(c workspace.Change) bool { return c.Path.String() == r.Found }) {
			needed = r.Found
		}
		return fault.New(fault.LinkMissing, "%s:%d links to %q, which is dead without %s",
			r.File, r.Line, r.Shown(), needed).
			Then("approve them together, or leave out the file with the link")
	})
}

// object turns broken links into a refusal, or into warnings if the work is a
// sandbox's, which cannot be asked to do it again.
func object(origin plan.Origin, broken []link.Result, explain func(link.Result) *fault.Error) ([]plan.Note, error) {
	if len(broken) == 0 {
		return nil, nil
	}
	var messages []string
	var warnings []plan.Note
	named := broken[:min(len(broken), maxNamed)]
	for _, r := range named {
		f := explain(r)
		messages = append(messages, f.Message)
		warnings = append(warnings, plan.Note{
			Path: r.File, Message: fmt.Sprintf("line %s (%s)", strings.TrimPrefix(f.Message, r.File+":"), f.Code),
		})
	}
	if rest := broken[len(named):]; len(rest) > 0 {
		more := "and " + human.Count(len(rest), "more broken link")
		messages = append(messages, more)
		warnings = append(warnings, plan.Note{Path: rest[0].File, Message: more + ", from this file on"})
	}
	if origin.Kind != plan.FromAgent {
		return warnings, nil
	}
	refusal := explain(broken[0])
	refusal.Message = strings.Join(messages, "; ")
	return nil, refusal
}

// addedBy returns the files to which changes add links, and those past the limit.
func addedBy(d *plan.Draft, changes plan.Changes) (files []added, skipped []string, err error) {
	var texts [][2][]byte
	scanned := int64(0)
	for _, c := range changes {
		if !link.Checked(c.Path.String()) || !readable(c.After) || c.After.Hash == c.Before.Hash {
			continue
		}
		scanned += c.After.Size
		if scanned > maxScanned || len(files) == maxParsed {
			skipped = append(skipped, c.Path.String())
			continue
		}
		before, known := replaced(d, c)
		if !known {
			continue // what is new cannot be told, and such a change is in conflict anyway
		}
		after, err := contentOf(d, c)
		if err != nil {
			return nil, nil, err
		}
		if link.MayAdd(c.Path.String(), before, after) {
			files = append(files, added{file: c.Path.String()})
			texts = append(texts, [2][]byte{before, after})
		}
	}
	source.Each(len(files), func(i int) {
		files[i].links, files[i].err = link.Added(files[i].file, texts[i][0], texts[i][1])
	})
	return files, skipped, nil
}

// replaced returns what a change replaces: from the draft if that has it, and otherwise from the project.
func replaced(d *plan.Draft, c workspace.Change) (before []byte, known bool) {
	if !readable(c.Before) {
		return nil, c.Before == workspace.Absent
	}
	from := d.Content
	if from[c.Before.Hash] == nil {
		from = d.Project.AsBlob(c.Path, c.Before.Hash)
	}
	before, err := blob.Read(from, c.Before.Hash)
	return before, err == nil
}

func readable(s workspace.State) bool {
	return s.HasContent() && s.Mode.Type() == workspace.File && s.Size <= source.MaxSize
}

func contentOf(d *plan.Draft, c workspace.Change) ([]byte, error) {
	content, err := blob.Read(d.Content, c.After.Hash)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot read the proposed content of %s: %w", c.Path, err).
			Then("try again")
	}
	return content, nil
}

// follow checks links in the project as changes would leave it.
func follow(ctx context.Context, d *plan.Draft, changes plan.Changes, files []added) (results []link.Result, _ error) {
	checker := link.NewChecker(func() (*source.Tree, error) { return treeAfter(ctx, d, changes) })
	for _, f := range files {
		for _, l := range f.links {
			r, err := checker.Check(f.file, l)
			if err != nil {
				return nil, err
			}
			results = append(results, r)
		}
	}
	return results, ctx.Err()
}

func treeAfter(ctx context.Context, d *plan.Draft, changes plan.Changes) (*source.Tree, error) {
	tree, err := project.Of(d.Project).Tree(ctx)
	if err != nil {
		return nil, err
	}
	contents := map[string][]byte{}
	opaque := slices.Clone(tree.Opaque)
	room := int64(4 * maxScanned)
	for _, c := range changes {
		name := c.Path.String()
		contents[name] = nil
		switch {
		case c.After == workspace.Absent || c.After == workspace.Directory:
		case !readable(c.After) || c.After.Size > room:
			opaque = append(opaque, name) // so that a link to it is not called dead
		default:
			content, err := contentOf(d, c)
			if err != nil {
				return nil, err
			}
			contents[name] = append([]byte{}, content...) // nil would stand for a deletion
			room -= c.After.Size
		}
	}
	slices.Sort(opaque)
	tree = tree.With(contents)
	tree.Opaque = opaque
	return tree, nil
}
