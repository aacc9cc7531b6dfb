package qa

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// maxNamedFiles is the most hashes that are kept to say which file changed.
const maxNamedFiles = 5000

// evidence is all that was observed of one feature. It is sealed in the user's
// folder, where no plan can write.
type evidence struct {
	Version int `json:"version"`
	results
	Defects []Defect `json:"defects"`
	Waivers []waiver `json:"waivers,omitempty"`
	// Trials are kept apart until their plans are written, so that one that is denied costs no result.
	Trials []trial `json:"trials,omitempty"`
}

type results struct {
	Cases   []caseResult      `json:"cases"`
	Gates   []gateResult      `json:"gates"`
	Browser *browserResult    `json:"browser,omitempty"`
	Files   map[string]string `json:"files,omitempty"` // at the latest result
	// Design is whether they were gathered under the rule that visual work has design cases.
	Design bool `json:"design,omitempty"`
}

// A trial is the results for the files as a pending plan would leave them.
type trial struct {
	Basis basis `json:"basis"`
	results
}

// maxTrials is how many of the latest are kept, which is enough for a race.
const maxTrials = 8

// resultsFor returns the results, with those of the trial on this basis in the place of older ones.
func (e *evidence) resultsFor(now basis) results {
	i := slices.IndexFunc(e.Trials, func(t trial) bool { return t.Basis == now })
	if i < 0 {
		return e.results
	}
	merged := e.Trials[i].results
	merged.Cases = slices.Clone(e.Cases)
	for _, c := range e.Trials[i].Cases {
		merged.Cases = put(merged.Cases, c)
	}
	merged.Gates = slices.Clone(e.Gates)
	for _, g := range e.Trials[i].Gates {
		merged.Gates = put(merged.Gates, g)
	}
	merged.Browser = cmp.Or(merged.Browser, e.Browser)
	return merged
}

// placeFor returns where a result for s belongs. A trial whose files have been written first joins the results.
func (e *evidence) placeFor(s *subject) *results {
	isWritten := func(t trial) bool { return t.Basis.Files == s.written }
	for _, t := range e.Trials {
		if isWritten(t) {
			e.results = e.resultsFor(t.Basis)
		}
	}
	e.Trials = slices.DeleteFunc(e.Trials, isWritten)
	if s.basis.Files == s.written {
		return &e.results
	}
	if i := slices.IndexFunc(e.Trials, func(t trial) bool { return t.Basis == s.basis }); i >= 0 {
		return &e.Trials[i].results
	}
	e.Trials = append(e.Trials[max(0, len(e.Trials)+1-maxTrials):], trial{Basis: s.basis})
	return &e.Trials[len(e.Trials)-1].results
}

// coversDesign is false while results that were not asked to cover the design
// still hold, since more cases would undo their approval.
func (e *results) coversDesign(now basis) bool {
	return e.Design || !slices.ContainsFunc(e.Cases, func(c caseResult) bool { return c.Basis == now })
}

func (e *results) pages() []Page {
	if e.Browser == nil {
		return nil
	}
	return e.Browser.Pages
}

type caseResult struct {
	Case
	Basis basis `json:"basis"`
}

type gateResult struct {
	Gate
	Definition string `json:"definition"` // the hash of what the script said
	Basis      basis  `json:"basis"`
}

type browserResult struct {
	Pages   []Page `json:"pages"`
	Blocked string `json:"blocked,omitempty"` // why the latest attempt saw nothing
	At      string `json:"at"`
	Basis   basis  `json:"basis"`
}

// A Page is what the browser saw at one address.
type Page struct {
	URL      string    `json:"url"`
	Shots    []Shot    `json:"screenshots"`
	Findings []Finding `json:"findings,omitempty"`
	// Unmeasured counts text over pictures, whose contrast a person must judge.
	Unmeasured int `json:"unmeasured,omitempty"`
	// Unreached are the hosts that the page asked for in a view, where the browser reaches none.
	Unreached []string `json:"unreached,omitempty"`
}

// A Shot names a screenshot, which [Screenshot] reads.
type Shot struct {
	Viewport string `json:"viewport"`
	Hash     string `json:"hash"`
}

// A store is the folder of one feature's evidence.
type store struct {
	w         *workspace.Workspace
	dir, seal string
}

func storeOf(w *workspace.Workspace, id string) store {
	seal := "qa-evidence\x00" + w.Top() + "\x00" + w.Sub() + "\x00" + id
	return store{w, w.StatePath("qa", blob.Hash([]byte(seal))[:16]), seal}
}

func (s store) file() string { return filepath.Join(s.dir, "evidence.json") }
func (s store) shot(hash string) string {
	return filepath.Join(s.dir, hash[:min(len(hash), 16)]+".png")
}

func (s store) read() (e evidence, err error) {
	key, err := s.w.Home().Key()
	if err != nil {
		return e, err
	}
	if err = key.ReadFile(s.file(), s.seal, &e); artifact.Missing(err) {
		return evidence{Version: home.RecordVersion}, nil
	}
	return e, err
}

// update changes the evidence, and keeps just the screenshots that it names.
func (s store) update(ctx context.Context, pngs [][]byte, change func(*evidence)) error {
	lock, err := s.w.Hold(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	e, err := s.read()
	if err != nil {
		return err
	}
	change(&e)
	key, err := s.w.Home().Key()
	if err != nil {
		return err
	}
	if err := home.MakeDir(s.dir); err != nil {
		return err
	}
	for _, png := range pngs {
		if err := atomicfile.Write(s.shot(blob.Hash(png)), png, 0o600); err != nil {
			return err
		}
	}
	if err := key.WriteFile(s.file(), s.seal, e); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		path := filepath.Join(s.dir, entry.Name())
		if strings.HasSuffix(path, ".png") &&
			!slices.ContainsFunc(e.shots(), func(shot Shot) bool { return s.shot(shot.Hash) == path }) {
			os.Remove(path)
		}
	}
	return err
}

func (e *evidence) shots() (all []Shot) {
	pages := slices.Clone(e.pages())
	for _, t := range e.Trials {
		pages = append(pages, t.pages()...)
	}
	for _, p := range pages {
		all = append(all, p.Shots...)
	}
	return all
}

// sealResult has add put a result for r's subject into the evidence.
func (r *Record) sealResult(ctx context.Context, pngs [][]byte, add func(*results)) error {
	return r.store.update(ctx, pngs, func(e *evidence) {
		place := e.placeFor(r.subject)
		place.Design = place.coversDesign(r.subject.basis)
		place.Files = nil
		if len(r.subject.files) <= maxNamedFiles {
			place.Files = r.subject.files
		}
		add(place)
	})
}

// Screenshot returns the PNG that a feature's evidence names by that hash.
func Screenshot(w *workspace.Workspace, id, hash string) ([]byte, error) {
	s := storeOf(w, id)
	e, err := s.read()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(e.shots(), func(shot Shot) bool { return shot.Hash == hash }) {
		return nil, fault.New(fault.InvalidInput, "the evidence for %.100q has no such screenshot", id)
	}
	png, err := os.ReadFile(s.shot(hash))
	if err != nil || blob.Hash(png) != hash {
		return nil, fault.New(fault.InvalidState, "%s is missing or was changed", s.shot(hash)).
			Then("run `drawbridge qa run %s --url URL` again", id)
	}
	return png, nil
}

// ShotPath is where a screenshot is kept, for a person to open.
func (r *Record) ShotPath(s Shot) string { return r.store.shot(s.Hash) }
