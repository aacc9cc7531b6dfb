package delivery_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/home"
	"drawbridge/internal/lifecycle/delivery"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/testkit"
	"drawbridge/internal/workspace"
)

func TestWhatWasWrittenForAFeatureIsReadByVersion(t *testing.T) {
	const id = "62da2c3a-7b8c-4e68-82e5-12799c249f9d"
	t.Setenv(home.Env, t.TempDir())
	h, err := home.Find()
	testkit.Must(t, err)
	p, err := workspace.Open(t.TempDir(), h)
	testkit.Must(t, err)
	defer p.Close()
	key, err := p.Home().Key()
	testkit.Must(t, err)
	file := p.StatePath("features", blob.Hash([]byte(".\x00cart"))[:32], id+".json")
	testkit.Must(t, os.MkdirAll(filepath.Dir(file), 0o700))
	const v1 = `{"version":1,"writtenAt":"2000-01-01T00:00:00Z","files":[{"path":"a.css","hash":"absent","visual":true}]}`
	testkit.Must(t, key.WriteFile(file, "delivery "+id, json.RawMessage(v1)))
	if got, err := delivery.Written(p, "cart"); err != nil || len(got) != 1 || got[0].Path.String() != "a.css" || got[0].Hash != "absent" || !got[0].Visual {
		t.Errorf("got %+v, %v", got, err)
	}
	testkit.Must(t, key.WriteFile(file, "delivery "+id, json.RawMessage(`{"version":2}`)))
	_, err = delivery.Written(p, "cart")
	if err == nil || !strings.Contains(err.Error(), "upgrade Drawbridge") {
		t.Errorf("a later version gave %v", err)
	}
}
