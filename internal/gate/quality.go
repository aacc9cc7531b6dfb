package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/home"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// Quality says whether a written change still needs QA before its release.
type Quality struct {
	FeatureID           string `json:"featureId,omitempty"`
	ReferenceDecision   string `json:"referenceDecision,omitempty"`
	VerifiedTargetCount int    `json:"verifiedTargetCount"`
	VisualQARequired    bool   `json:"visualQaRequired"`
	State               string `json:"qualityState"`
	NextAction          string `json:"nextAction"`
}

// The states of a [Quality].
const (
	QARequired    = "required"
	QANotRequired = "not-required"
)

func (b Binding) quality() Quality {
	q := Quality{b.FeatureID, b.ReferenceDecision, b.VerifiedTargetCount, b.VisualQARequired, QANotRequired, "Nothing more is required."}
	switch run := "`drawbridge qa run " + b.FeatureID; {
	case b.FeatureID == "":
	case b.VisualQARequired || b.VerifiedTargetCount > 0:
		q.State, q.NextAction = QARequired, "QA is required before release: "+run+" --url URL`, then `drawbridge qa check "+b.FeatureID+"`."
	default:
		q.NextAction = "No visual QA is required. " + run + "` runs the project's own checks."
	}
	return q
}

// A WrittenFile is a file as a plan that was bound to a feature left it.
type WrittenFile struct {
	Path workspace.Path `json:"path"`
	Hash string         `json:"hash"` // "absent" if the plan deleted it
	// Visual is whether any plan that wrote it requires visual QA.
	Visual bool `json:"visual"`
}

// A delivery is what one write did for a feature. It is kept in the user's
// folder, so that removing the project's records does not spare a file its QA.
type delivery struct {
	Version int           `json:"version"`
	At      time.Time     `json:"writtenAt"`
	Files   []WrittenFile `json:"files"`
}

func deliveriesDir(w *workspace.Workspace, feature string) string {
	return w.StatePath("features", blob.Hash([]byte(w.Sub() + "\x00" + feature))[:32])
}

func (tx *txn) deliver(op *Operation) error {
	if op.Workflow.FeatureID == "" || len(op.Execution.AffectedTargets) == 0 {
		return nil
	}
	d := delivery{Version: home.RecordVersion, At: op.Execution.CompletedAt}
	for _, t := range op.only(op.Execution.AffectedTargets) {
		if t.Change().After != workspace.Directory {
			d.Files = append(d.Files, WrittenFile{t.Path, t.ProposedHash, op.Workflow.VisualQARequired})
		}
	}
	dir := deliveriesDir(tx.At(op.Project), op.Workflow.FeatureID)
	if err := home.MakeDir(dir); err != nil {
		return err
	}
	return errRecording(tx.key.WriteFile(filepath.Join(dir, op.ID+".json"), "delivery "+op.ID, d))
}

// Written lists, by path, the files that plans bound to a feature have written
// in w, each as the latest left it. It reads no other plan, and takes no lock.
func Written(w *workspace.Workspace, feature string) ([]WrittenFile, error) {
	dir := deliveriesDir(w, feature)
	entries, err := os.ReadDir(dir)
	if missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	key, err := w.Home().Key()
	if err != nil {
		return nil, err
	}
	var all []delivery
	for _, entry := range entries {
		if id := strings.TrimSuffix(entry.Name(), ".json"); isID(id) {
			var d delivery
			if err := key.ReadFile(filepath.Join(dir, entry.Name()), "delivery "+id, &d); err != nil {
				return nil, err
			}
			all = append(all, d)
		}
	}
	slices.SortFunc(all, func(a, b delivery) int { return a.At.Compare(b.At) })
	var files []WrittenFile
	at := map[workspace.Path]int{}
	for _, d := range all {
		for _, f := range d.Files {
			if i, seen := at[f.Path]; seen {
				files[i].Hash, files[i].Visual = f.Hash, f.Visual || files[i].Visual
			} else {
				at[f.Path], files = len(files), append(files, f)
			}
		}
	}
	slices.SortFunc(files, func(a, b WrittenFile) int { return a.Path.Compare(b.Path) })
	return files, nil
}
