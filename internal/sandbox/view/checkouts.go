package view

import (
	"path"
	"regexp"
	"strings"

	"drawbridge/internal/gate/plan"
	"drawbridge/internal/secret"
	"drawbridge/internal/text/shell"
	"drawbridge/internal/workspace"
)

// findCheckouts finds the submodules and work trees that git has checked out in the view
// alone. Their files would be plain ones in the project, and stand in git's way there.
func (k *classifier) findCheckouts(entries []entry) (found []plan.Note) {
	top := k.Workspace().Top()
	for _, e := range entries {
		dir := path.Dir(e.name)
		if path.Base(e.name) != ".git" || e.mode == 0 || dir == "." || k.isIgnored(dir, true) {
			continue
		}
		if _, inProject := k.survey.now(e.name); inProject {
			continue
		}
		_, known := submoduleURL(top, dir)
		url, added := submoduleURL(k.layer().root(), dir)
		name := k.shown(dir)
		var message string
		switch {
		case known:
			message = "the checkout of submodule " + name + "; to get it, run: git submodule update --init -- " +
				shell.Quote(name)
		case added:
			message = "the new submodule " + name + "; to get it, run after approving: git submodule add -- " +
				shell.Quote(secret.Redact(url)) + " " + shell.Quote(name)
		case e.mode.Type() == workspace.File:
			message = name + " is a git work tree of the view's; merge its work there to have it in a plan"
		default:
			continue // a repository that a generator has started, whose files are the work
		}
		found = append(found, plan.Note{Path: dir, Message: message})
	}
	return found
}

// submoduleURL looks a folder up in the .gitmodules in base, as git writes that file.
func submoduleURL(base, dir string) (url string, found bool) {
	text := string(workspace.ReadBelow(base, ".gitmodules", maxKeptFile))
	setting := regexp.MustCompile(`(?m)^\s*(path|url)\s*=\s*"?(.*?)"?\s*$`)
	for section := range strings.SplitSeq(text, "[submodule") {
		values := map[string]string{}
		for _, match := range setting.FindAllStringSubmatch(section, -1) {
			values[match[1]] = match[2]
		}
		if path.Clean(values["path"]) == dir {
			return values["url"], true
		}
	}
	return "", false
}
