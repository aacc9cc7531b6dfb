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
	var a Progress
	for _, id := range []string{"", "--help", "a\nb", strings.Repeat("x", maxWord+1), "first", "second"} {
		a.Identify(id)
	}
	if a.Conversation != "first" {
		t.Errorf("the conversation is %q", a.Conversation)
	}
}

// Redaction comes later, and knows only whole keys.
func TestNoCutLeavesPartOfAKey(t *testing.T) {
	const key = "QZ7/XJ-KQ9+ZX_JQ3.KZ8XJQ5ZKX="
	for pad := range maxDetail + len(key) {
		before, after := strings.Repeat("é ", pad/3)+strings.Repeat(" ", pad%3)+`"`+key+`" end`, `"`+key+`"`+strings.Repeat(" ", pad)+"end"
		var a Progress
		a.Call("1", "shell", []byte(before))
		a.Return("1", CallDenied, before)
		a.Note(before)
		a.Conclude(Turn{}, 1, after)
		for _, kept := range []string{a.Calls[0].Input, a.Calls[0].Output, a.Denials[0], a.Notes[0], a.Error} {
			if strings.ContainsAny(strings.ReplaceAll(kept, key, ""), "QZXJK") {
				t.Fatalf("with %d bytes beside it, a piece is left in %q", pad, strings.Join(strings.Fields(kept), " "))
			}
		}
	}
	if blob := strings.Repeat("x", 2*maxDetail); len(detail(blob)) < maxDetail || len(Tail(blob)) < maxDetail/2 {
		t.Error("a run that is longer than any key was left out")
	}
}

func TestACallsLineShowsItsCommandOrFile(t *testing.T) {
	for input, want := range map[string]string{
		`{"command":"make\nmake test","timeout":5}`: "Tool make make test",
		`{"content":"text","file_path":"a.go"}`:     "Tool a.go",
		`{"query":"q"}`:                             `Tool {"query":"q"}`,
		"ls -l":                                     "Tool ls -l",
	} {
		if got := (ToolCall{Name: "Tool", Input: input}).Line(); got != want {
			t.Errorf("the line of %s is %q, want %q", input, got, want)
		}
	}
}
