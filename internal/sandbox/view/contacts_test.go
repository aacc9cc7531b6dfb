package view

import (
	"testing"
	"time"
)

func TestVersion1ContactsOfAKilledTurnAreRecalled(t *testing.T) {
	v := &View{dir: "testdata/v1", record: record{EnteredAt: time.Now(), Turns: make([]Turn, 1)}}
	v.recallNetwork()
	got := v.Turns[0].Network
	if len(got.Contacts) != 2 || got.Contacts[0].BytesOut != 70 || got.Denied()[0].Remedy != "b.test" || !got.Ports[0].Closed {
		t.Errorf("got %+v", got)
	}
}
