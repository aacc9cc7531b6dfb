package agent

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzAnOutputBeginsAsItsWholeText(f *testing.F) {
	for _, unit := range []string{"", "x", `\"`, `\\`, "é", `\u0001`, `\ud83d\ude00`} {
		f.Add(unit, uint16(15000))
		f.Add(unit, uint16(9))
	}
	f.Fuzz(func(t *testing.T, unit string, size uint16) {
		data := []byte(`"` + strings.Repeat(unit, int(size)/(len(unit)+1)) + `"`)
		var whole string
		if json.Unmarshal(data, &whole) != nil {
			t.Skip()
		}
		var start Output
		if err := json.Unmarshal(data, &start); err != nil || detail(string(start)) != detail(whole) {
			t.Errorf("got %q and %v, want %q", detail(string(start)), err, detail(whole))
		}
	})
}

func TestOnlyAnIDThatCanBeAnArgumentIsKept(t *testing.T) {
	var a Account
	for _, id := range []string{"", "--help", "a\nb", strings.Repeat("x", maxWord+1), "first", "second"} {
		a.Identify(id)
	}
	if a.Conversation != "first" {
		t.Errorf("the conversation is %q", a.Conversation)
	}
}
