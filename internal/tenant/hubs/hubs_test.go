package hubs

import (
	"os"
	"slices"
	"strings"
	"testing"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
)

func TestAnAddressIsHTTPSOrOnThisMachine(t *testing.T) {
	for typed, want := range map[string]string{
		"HTTPS://Hub.Test:443/": "https://hub.test", "http://localhost:81": "http://localhost:81", "http://[::1]:81": "http://[::1]:81",
		"http://hub.test": "", "http://127.0.0.1.hub.test": "", "hub.test": "", "https://hub.test/mcp": "",
		"https://me:hunter2@hub.test": "", "https://hub.test:99999": "", "https://hüb.test": "",
	} {
		got, err := origin(typed, Env)
		if got != want || (err != nil) != (want == "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %q, %v", typed, got, err)
		}
	}
}

// None of these makes a request.
func TestAProjectOnlyPicksAmongTheUsersHubs(t *testing.T) {
	h, err := home.At(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(h.ConfigPath(), []byte(`hub_url = "https://team.test/"`), 0o600); err != nil {
		t.Fatal(err)
	}
	for env, want := range map[string]string{"": "https://team.test", "https://other.test": "https://other.test"} {
		t.Setenv(Env, env)
		if got, err := Configured(h); got != want {
			t.Errorf("with %q the hub is %q, %v", env, got, err)
		}
	}
	t.Setenv(Env, "https://other.test")
	for named, want := range map[string]string{
		"https://team.test": "https://team.test", "https://OTHER.test/": "https://other.test", "": "https://cohesivity.ai",
		"https://team.test:8443": "", "http://127.0.0.1:1": "",
	} {
		if got, err := For(t.Context(), h, named); got != want || fault.Is(err, fault.AccessDenied) != (want == "") {
			t.Errorf("%q gives %q, %v", named, got, err)
		}
	}
}

func TestTheEmbeddedHubInheritsOnlyWhatItNeeds(t *testing.T) {
	for name, first := range map[string]bool{"DRAWBRIDGE_HUB_POSTGRES_URL": true, "DRAWBRIDGE_HUB_LISTEN": true, "DRAWBRIDGE_HUB_STORE_URL": false, "VENDOR_API_KEY": false} {
		t.Setenv(name, "x")
		later := first && !strings.HasSuffix(name, "LISTEN")
		if slices.Contains(environment(true), name+"=x") != first || slices.Contains(environment(false), name+"=x") != later {
			t.Errorf("%s should be passed at first: %t, and later: %t", name, first, later)
		}
	}
}
