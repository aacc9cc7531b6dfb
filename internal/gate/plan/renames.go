package plan

import (
	"slices"

	"drawbridge/internal/workspace"
)

// Renames give, for each created file that is a deleted one under a new name, the old name.
type Renames map[workspace.Path]workspace.Path

// Within returns those whose two sides are both among the changes.
func (r Renames) Within(changes Changes) Renames {
	var within Renames
	for to, from := range r {
		_, arrives := changes.Index(to.String())
		_, leaves := changes.Index(from.String())
		if arrives && leaves {
			if within == nil {
				within = Renames{}
			}
			within[to] = from
		}
	}
	return within
}

// complete adds to paths the other side of each rename among them.
func (r Renames) complete(paths []workspace.Path) []workspace.Path {
	other := map[workspace.Path]workspace.Path{}
	for to, from := range r {
		other[to] = from
		other[from] = to
	}
	for _, p := range slices.Clone(paths) {
		if side, renamed := other[p]; renamed {
			paths = append(paths, side)
		}
	}
	return paths
}

// A File is a change as a person thinks of it, to whom a rename is one.
type File struct {
	workspace.Change
	// From is the old name of a renamed file. Before is then what that held.
	From workspace.Path
	// Index is the place of the change among the plan's.
	Index int
}

// Renamed reports whether the file has a new name.
func (f File) Renamed() bool { return f.From != workspace.Path{} }

// Files returns some of the plan's changes as files.
func (p *Plan) Files(changes Changes) (files []File) {
	renames := p.Renames.Within(changes)
	sources := map[workspace.Path]bool{}
	for _, from := range renames {
		sources[from] = true
	}
	for _, c := range changes {
		if sources[c.Path] {
			continue
		}
		f := File{Change: c, From: renames[c.Path]}
		f.Index, _ = p.Changes.Index(c.Path.String())
		if f.Renamed() {
			at, _ := changes.Index(f.From.String())
			f.Before = changes[at].Before
		}
		files = append(files, f)
	}
	return files
}

// File returns the file that has, or had, exactly this path.
func (p *Plan) File(name string) (File, error) {
	at, found := p.Changes.Index(name)
	if !found {
		return File{}, p.errNotIn(name)
	}
	return p.Files(p.Changes.Only(p.Renames.complete([]workspace.Path{p.Changes[at].Path})))[0], nil
}

// Count is the number of files among some of the plan's changes.
func (p *Plan) Count(changes Changes) int { return len(changes) - len(p.Renames.Within(changes)) }

// Entries lists the plan's changes. It is never nil, which JSON would show as null.
func (p *Plan) Entries() []Entry {
	entries := make([]Entry, len(p.Changes))
	for i, c := range p.Changes {
		entries[i] = Entry{Path: c.Path.String(), Verb: VerbOf(c), RenamedFrom: p.Renames[c.Path].String()}
	}
	return entries
}
