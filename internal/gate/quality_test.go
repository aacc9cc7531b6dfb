package gate_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
)

func TestWhatWasWrittenForAFeatureIsReadByVersion(t *testing.T) {
	const id = "62da2c3a-7b8c-4e68-82e5-12799c249f9d"
	p := newProject(t, nil)
	key, err := p.Home().Key()
	testkit.Must(t, err)
	file := p.StatePath("features", blob.Hash([]byte(".\x00cart"))[:32], id+".json")
	testkit.Must(t, os.MkdirAll(filepath.Dir(file), 0o700))
	const v1 = `{"version":1,"writtenAt":"2000-01-01T00:00:00Z","files":[{"path":"a.css","hash":"absent","visual":true}]}`
	testkit.Must(t, key.WriteFile(file, "delivery "+id, json.RawMessage(v1)))
	if got, err := gate.Written(p.Workspace, "cart"); err != nil || len(got) != 1 || got[0].Path.String() != "a.css" || got[0].Hash != "absent" || !got[0].Visual {
		t.Errorf("got %+v, %v", got, err)
	}
	testkit.Must(t, key.WriteFile(file, "delivery "+id, json.RawMessage(`{"version":2}`)))
	_, err = gate.Written(p.Workspace, "cart")
	refused(t, err, fault.InvalidState, "upgrade Drawbridge")
}
