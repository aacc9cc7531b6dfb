package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/testkit"
)

func TestWhatCountsAsSigningOut(t *testing.T) {
	const before = `{"main": {"accessToken": "a", "refresh_token": "r"}, "servers": [{"token": {"access": "m"}}]}`
	for after, want := range map[string]bool{
		strings.ReplaceAll(before, `"r"`, `"r2"`): false,
		strings.ReplaceAll(before, `"r"`, `""`):   true,
		strings.ReplaceAll(before, `"a"`, `null`): true,
		strings.ReplaceAll(before, `"m"`, `""`):   true,
		"{}":                                      true, "": true, before[:30]: true,
	} {
		if got := signsOut([]byte(before), []byte(after)); got != want {
			t.Errorf("signsOut(%q) = %t", after, got)
		}
	}
	if signsOut(nil, []byte(before)) || signsOut([]byte("sealed-1"), []byte("sealed-2")) || !signsOut(nil, []byte(`{"accessToken": ""}`)) {
		t.Error("a first sign-in and an encrypted file must go out, and a blank one must not")
	}
}

func TestWindowsProfilesAreFound(t *testing.T) {
	mounts := testkit.Folder(t, map[string]string{"c/Users/Zoë A/.ssh/id": "", "c/Users/Public/x": "", "wsl/Users/x/y": ""})
	if got := windowsProfiles(mounts); !slices.Equal(got, []string{filepath.Join(mounts, "c", "Users", "Zoë A")}) {
		t.Errorf("got %q", got)
	}
}
