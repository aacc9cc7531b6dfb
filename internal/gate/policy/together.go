package policy

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/workspace"
)

// The rules in this file are about files that must be written together.

// holdBackMoves leaves out a deletion whose file's new place is left out, since
// the file would otherwise end in neither.
func holdBackMoves(d *plan.Draft) {
	planned := d.Changes.Sorted()
	d.Changes = slices.DeleteFunc(d.Changes, func(c workspace.Change) bool {
		to, moved := d.Moves[c.Path]
		if _, arrives := planned.Index(to); !moved || arrives || d.Included[c.Path] {
			return false
		}
		message := fmt.Sprintf("%s is not deleted, since it moved to %s, which is left out", c.Path, to)
		d.LeftOut = append(d.LeftOut, plan.Note{Path: c.Path.String(), Message: message, Includable: true})
		return true
	})
}

// HalfMoves warns of a choice that deletes a file and does not create it in its new place.
func HalfMoves(all, chosen plan.Changes) (warnings []plan.Note) {
	created := map[string]workspace.Path{}
	for _, c := range all {
		if c.Before == workspace.Absent && c.After.Size > 0 {
			created[c.After.Hash] = c.Path
		}
	}
	for _, c := range chosen {
		delete(created, c.After.Hash)
	}
	for _, c := range chosen {
		if to, moved := created[c.Before.Hash]; moved && c.After == workspace.Absent {
			message := fmt.Sprintf("moved to %s, which is not chosen, so the project will have neither", to)
			warnings = append(warnings, plan.Note{Path: c.Path.String(), Message: message})
		}
	}
	return warnings
}

// sideSuffixes name the files in which SQLite keeps writes that are not yet in a database.
var sideSuffixes = []string{"-wal", "-journal"}

// staleSideFiles finds the side files that changes would leave beside a database that they replace.
func staleSideFiles(w *workspace.Workspace, changes plan.Changes) (notes []plan.Note) {
	for _, c := range changes {
		if !c.Before.IsFile() || c.Before.Hash == c.After.Hash {
			continue
		}
		for _, suffix := range sideSuffixes {
			side := c.Path.String() + suffix
			if _, planned := changes.Index(side); !planned && holdsWrites(filepath.Join(w.Dir(), side)) {
				message := fmt.Sprintf("has %s beside it, which SQLite would replay over the new content", side)
				notes = append(notes, plan.Note{Path: c.Path.String(), Message: message})
			}
		}
	}
	return notes
}

func holdsWrites(side string) bool {
	const journalMagic = "\xd9\xd5\x05\xf9"
	info, err := os.Lstat(side)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	if strings.HasSuffix(side, "-wal") {
		return true
	}
	text, _ := os.ReadFile(side) // "journal" is an ordinary word too
	return bytes.HasPrefix(text, []byte(journalMagic))
}

// CheckSideFiles refuses to replace a database while its side file stays.
func CheckSideFiles(w *workspace.Workspace, chosen plan.Changes) error {
	stale := staleSideFiles(w, chosen)
	if len(stale) == 0 {
		return nil
	}
	return fault.New(fault.Conflict, "%s %s", stale[0].Path, stale[0].Message).
		Then("stop whatever has the database open; if the side file stays, move it away or include it in the plan")
}

func sideFileWarnings(d *plan.Draft) []plan.Note {
	planned := d.Changes.Sorted()
	warnings := staleSideFiles(d.Project, planned)
	for _, n := range d.LeftOut {
		database, isSide := strings.CutSuffix(n.Path, "-wal")
		if _, changed := planned.Index(database); isSide && changed {
			message := fmt.Sprintf("may lack its latest rows without %s, which is left out", n.Path)
			warnings = append(warnings, plan.Note{Path: database, Message: message})
		}
	}
	return warnings
}
