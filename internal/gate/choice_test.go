package gate_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/testkit"
	"drawbridge/internal/text/diff"
)

func numbered(name string, lines int, changed ...int) string {
	var text strings.Builder
	for n := 1; n <= lines; n++ {
		if slices.Contains(changed, n) {
			text.WriteString("new ")
		}
		fmt.Fprintln(&text, name, n)
	}
	return text.String()
}

// drawWork returns a project and changes to it: edits, deletions, new files, and renames with edits.
func drawWork(t *rapid.T) (before, changes files) {
	before, changes = files{}, files{}
	for _, name := range []string{"a", "b é", `dir/"c"`, "dir/d"} {
		ending := rapid.SampledFrom([]string{"\n", "\n", "\r\n"}).Draw(t, "ending")
		dress := func(text string) string {
			text = strings.ReplaceAll(text, "\n", ending)
			return strings.TrimSuffix(text, rapid.SampledFrom([]string{"", "", ending}).Draw(t, "cut"))
		}
		before[name] = dress(numbered(name, 40))
		lines := rapid.IntRange(36, 44).Draw(t, "lines")
		edited := dress(numbered(name, lines, rapid.SliceOfN(rapid.IntRange(1, 40), 0, 6).Draw(t, "edits")...))
		switch rapid.IntRange(0, 5).Draw(t, "kind") {
		case 0:
			changes[name] = gone
		case 1:
			changes[name] = gone
			changes["moved/"+name] = edited
		case 2:
			changes[name] = "\x00binary" + name
		default:
			changes[name] = edited
		}
	}
	changes["new"] = rapid.SampledFrom([]string{"", "x\n"}).Draw(t, "new")
	maps.DeleteFunc(changes, func(name, text string) bool { return name != "new" && before[name] == text })
	return before, changes
}

func drawVerdict(t *rapid.T, r *gate.Review) gate.Verdict {
	v := gate.Verdict{Choice: plan.Approve, Hunks: map[string][]int{}}
	for _, f := range r.Files(r.Changes) {
		if !rapid.Bool().Draw(t, "take") {
			continue
		}
		v.Targets = append(v.Targets, f.Path.String())
		if d, _ := r.Diff(f, diff.Options{}); d.Divisible && d.AllHunks > 0 {
			v.Hunks[f.Path.String()] = rapid.SliceOfN(rapid.IntRange(0, d.AllHunks-1), 1, 3).Draw(t, "hunks")
		}
	}
	return v
}

func withoutFolders(found files) files {
	maps.DeleteFunc(found, func(name, _ string) bool { return strings.HasSuffix(name, "/") })
	return found
}

func TestAnyChoiceOfHunksAndThenTheRestIsTheWholePlanAndItsPatch(t *testing.T) {
	testkit.Must(t, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "40")))
	rapid.Check(t, func(rt *rapid.T) {
		before, changes := drawWork(rt)
		p := newProject(t, before)
		want := maps.Clone(before)
		maps.Copy(want, changes)
		maps.DeleteFunc(want, func(_, text string) bool { return text == gone })

		for id := p.offer(changes).ID; id != ""; id = p.find(id).Next() {
			r, err := p.Review(t.Context(), id)
			testkit.Must(rt, err)
			patch, _, err := r.Patch(t.Context(), r.Changes)
			testkit.Must(rt, err)
			apply := exec.Command("git", "apply", "--whitespace=nowarn")
			apply.Dir = testkit.Folder(t, withoutFolders(filesIn(t, p.Workspace.Dir())))
			apply.Stdin = strings.NewReader(string(patch))
			apply.Env = append(os.Environ(), "GIT_CONFIG_NOSYSTEM=1")
			if said, err := apply.CombinedOutput(); err != nil || !maps.Equal(filesIn(t, apply.Dir), want) {
				rt.Fatalf("the patch gives another tree: %v\n%s\n%s", err, said, patch)
			}
			testkit.Must(rt, p.decide(id, drawVerdict(rt, r)))
			r.Close()
		}
		if got := withoutFolders(filesIn(t, p.Workspace.Dir())); !maps.Equal(got, want) {
			rt.Fatalf("the project holds %q, want %q", got, want)
		}
	})
}

func TestHunksThatThePlanLacksAreRefused(t *testing.T) {
	before := files{"a": numbered("a", 40), "b": "b\n"}
	p := newProject(t, before)
	id := p.offer(files{"a": numbered("a", 40, 1, 40), "b": gone, "c": "c\n"}).ID
	for want, hunks := range map[string]map[string][]int{
		"no such hunk": {"a": {2}}, "none is chosen": {"a": {}}, "no hunks to choose": {"c": {0}}, "not among": {"z": {0}},
	} {
		refused(t, p.decide(id, gate.Verdict{Choice: plan.Approve, Hunks: hunks}), fault.InvalidInput, want)
	}
	p.holds(before)
}

func TestTheRestOfAnAgentsPlanLastsAsLongAsItsServer(t *testing.T) {
	p := newProject(t, files{"a": numbered("a", 40)})
	id := p.plan(files{"a": numbered("a", 40, 1, 20, 40)})
	for _, changed := range [][]int{{20}, {20, 40}} {
		testkit.Must(t, p.decide(id, gate.Verdict{Choice: plan.Approve, Hunks: map[string][]int{"a": {1}}}))
		testkit.Must(t, p.execute(id))
		p.holds(files{"a": numbered("a", 40, changed...)})
		id = p.find(id).Next()
	}
	if text := p.review(id); !strings.Contains(text, "From the rest of") || !strings.Contains(text, "+new a 1\n") {
		t.Errorf("the rest reads:\n%s", text)
	}
	p.End()
	p.is(id, plan.Lost)
}

func TestAnAgentsPlanThatIsEditedNoLongerNeedsItsServer(t *testing.T) {
	p := newProject(t, files{"a": numbered("a", 40)})
	id := p.plan(files{"a": numbered("a", 40, 1), "b": "b\n"})
	p.write(files{"a": numbered("a", 40, 40)})
	merged, stuck, err := p.Rebase(t.Context(), id, gate.RebaseOptions{})
	if err != nil || stuck != nil {
		t.Fatal(stuck, err)
	}
	edited, err := p.Edit(t.Context(), merged.ID, map[string][]byte{"b": []byte("mine\n")})
	testkit.Must(t, err)
	p.End()
	testkit.Must(t, p.approve(edited.ID))
	p.holds(files{"a": numbered("a", 40, 1, 40), "b": "mine\n"})
}

func TestAnEditFollowsItsFileThroughARenameAndItsUndo(t *testing.T) {
	p := newProject(t, files{"a": numbered("a", 40)})
	id := p.offer(files{"a": gone, "b": numbered("a", 40, 1)}).ID
	p.write(files{"a": numbered("a", 40, 20)})
	merged, _, err := p.Rebase(t.Context(), id, gate.RebaseOptions{})
	testkit.Must(t, err)
	testkit.Must(t, p.approve(merged.ID))
	p.holds(files{"b": numbered("a", 40, 1, 20)})

	p.write(files{"b": numbered("a", 40, 1, 20, 40)})
	undo, err := p.Undo(t.Context(), merged.ID)
	testkit.Must(t, err)
	testkit.Must(t, p.approve(undo.ID))
	p.holds(files{"a": numbered("a", 40, 20, 40)})
}
