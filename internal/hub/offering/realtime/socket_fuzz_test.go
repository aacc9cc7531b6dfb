package realtime

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"drawbridge/internal/hub/store"
	"drawbridge/internal/testkit"
)

func FuzzAFrameReachesOthersOnlyAsItsSendersMessage(f *testing.F) {
	f.Add([]byte(`{"action": "publish", "event": "moved", "data": {"user_id": "bob"}, "user_id": "bob"}`))
	f.Add([]byte(`{"action": "publish", "event": "leave", "persist": false}`))
	f.Add([]byte(`{"action": "history", "limit": 2, "before": "\u0000"}`))
	db, err := store.Open(f.Context(), store.Config{Dir: f.TempDir()})
	testkit.Must(f, err)
	defer db.Close()
	at := place{Tenant: "t", Channel: "c"}
	testkit.Must(f, New(db, nil).Provision(f.Context(), at.resource()))
	f.Fuzz(func(t *testing.T, frame []byte) {
		o := New(db, nil)
		listener := &socket{end: func(error) {}}
		testkit.Must(t, o.rooms.enter(at, listener))
		answer, err := o.obey(t.Context(), at, &socket{member: member{UserID: "ann"}}, frame)
		heard := listener.next()
		if published := err == nil && answer["action"] == "published"; published != (heard != nil) {
			t.Fatalf("the answer is %v, %v, and another member hears %q", answer, err, heard)
		}
		if heard == nil {
			return
		}
		var m message
		testkit.Must(t, json.Unmarshal(heard, &m))
		if !utf8.Valid(heard) || m.UserID != "ann" || m.Channel != at.Channel || slices.Contains(reserved, m.Action) {
			t.Errorf("another member hears %q", heard)
		}
	})
}
