package view

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/text/human"
	"drawbridge/internal/workspace"
)

// Behind counts what a view holds and no plan carries.
type Behind struct {
	Ignored int `json:"ignored"` // files that git ignores
	Git     int `json:"git"`     // files in .git
	Commits int `json:"commits"` // which an approval without a commit does not make
	// Installs lists the folders of dependencies that changed.
	Installs []string `json:"installs,omitempty"`
}

// maxListed is how many ignored files of one folder are named before the folder stands for them.
const maxListed = 5

// leftBehind names what no plan takes by default, apart from credential files.
func (c *comparison) leftBehind() (b Behind, notes []plan.Note) {
	var files, caches []string
	for _, d := range c.differences {
		switch {
		case d.mode == workspace.Folder || d.mode == 0 && d.base == workspace.Directory:
		case d.class == inGit:
			b.Git++
		case d.class == ignored && d.pending():
			b.Ignored++
			files = append(files, c.shown(d.name))
		case d.class == disposable:
			b.Ignored++
			dir := c.classes.toolFolder(path.Dir(d.name))
			// Tools keep their caches among the dependencies too, under names such as .cache and .vite.
			below := strings.TrimPrefix(d.name, dir+"/")
			hidden := strings.HasPrefix(below, ".") && !strings.HasPrefix(below, ".pnpm/")
			if hidden || !slices.Contains(dependencyFolders, path.Base(dir)) {
				caches = append(caches, c.shown(dir))
			} else if !slices.Contains(b.Installs, c.shown(dir)) {
				b.Installs = append(b.Installs, c.shown(dir))
			}
		}
	}
	for _, group := range byTopFolder(files) {
		if len(group) > maxListed {
			message := fmt.Sprintf("%s, with %s", commonFolder(group), human.Count(len(group), "ignored file"))
			notes = append(notes, plan.Note{Path: commonFolder(group), Message: message, Includable: true})
			continue
		}
		for _, name := range group {
			notes = append(notes, plan.Note{Path: name, Message: name + " is an ignored file", Includable: true})
		}
	}
	for _, note := range c.classes.checkouts {
		note.Path = c.shown(note.Path)
		notes = append(notes, note)
	}
	notes = append(notes, c.settingsNote()...)
	disposed := func(name, message string) {
		notes = append(notes, plan.Note{Path: name, Message: message, Disposable: true})
	}
	for _, dir := range b.Installs {
		disposed(dir, "dependencies installed in "+dir+"; install them again after approving")
	}
	caches = slices.DeleteFunc(caches, func(dir string) bool { return slices.Contains(b.Installs, dir) })
	for _, group := range byTopFolder(caches) {
		disposed(commonFolder(group), human.Count(len(group), "cache file")+" in "+commonFolder(group))
	}
	return b, notes
}

// byTopFolder groups names by their first part.
func byTopFolder(names []string) (groups [][]string) {
	at := map[string]int{}
	for _, name := range names {
		top, _, _ := strings.Cut(name, "/")
		if _, seen := at[top]; !seen {
			at[top] = len(groups)
			groups = append(groups, nil)
		}
		groups[at[top]] = append(groups[at[top]], name)
	}
	return groups
}

// commonFolder returns the deepest name that is, or holds, each of a group.
func commonFolder(group []string) string {
	dir := group[0]
	for _, name := range group {
		for !strings.HasPrefix(name+"/", dir+"/") {
			dir = path.Dir(dir)
		}
	}
	return dir
}
