package tenant_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"drawbridge/internal/backend/credentials"
	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/hub"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/crashpoint"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/tenant"
	"drawbridge/internal/tenant/hubs"
	"drawbridge/internal/tenant/login"
	"drawbridge/internal/testkit/hubtest"
)

// A newcomer has an empty home, a project and a hub.
type newcomer struct {
	t          *testing.T
	hub        *hub.Hub
	user, root string
}

func arrive(t *testing.T) *newcomer {
	n := &newcomer{t, hubtest.Start(t, hub.Config{}), t.TempDir(), paths.Real(t.TempDir())}
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "APPDATA"} {
		t.Setenv(name, n.user)
	}
	t.Setenv(home.Env, filepath.Join(n.user, "state"))
	t.Setenv(hubs.Env, n.hub.URL)
	return n
}

func createIn(t *testing.T, root string, agree func(*tenant.Setup) (bool, error)) (tenant.Creation, error) {
	h, err := home.Find()
	if err != nil {
		t.Fatal(err)
	}
	return tenant.Create(t.Context(), h, root, agree)
}

func (n *newcomer) create(agreed bool) (tenant.Creation, error) {
	return createIn(n.t, n.root, func(*tenant.Setup) (bool, error) { return agreed, nil })
}

func (n *newcomer) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *newcomer) path(name string) string { return filepath.Join(n.root, name) }

func (n *newcomer) write(name, text string) { n.must(os.WriteFile(n.path(name), []byte(text), 0o600)) }

func (n *newcomer) read(name string) string {
	data, _ := os.ReadFile(n.path(name))
	return string(data)
}

func (n *newcomer) tenants() (count int) {
	n.must(n.hub.Store.QueryRowContext(n.t.Context(), `SELECT count(*) FROM tenants`).Scan(&count))
	return count
}

func (n *newcomer) git(args ...string) string {
	out, err := exec.Command("git", append([]string{"-C", n.root}, args...)...).Output()
	n.must(err)
	return string(out)
}

const killAtVariable, rootVariable = "KILL_AT_STEP", "KILL_IN_PROJECT"

func TestCreationKilledAtEachStepLeavesOneTenant(t *testing.T) {
	if at, err := strconv.Atoi(os.Getenv(killAtVariable)); err == nil {
		crashpoint.Hook = func(step string) error {
			if at--; at == 0 {
				fmt.Println("killed at", step)
				self, _ := os.FindProcess(os.Getpid())
				_ = self.Kill()
				select {}
			}
			return nil
		}
		made, err := createIn(t, os.Getenv(rootVariable), func(*tenant.Setup) (bool, error) { return true, nil })
		if err != nil || made.Setup.Pending != nil || made.Setup.Notes != nil {
			t.Fatal(err, made.Setup)
		}
		return
	}
	// Clients are not set up to run a program that is in go's work folder.
	program := filepath.Join(t.TempDir(), filepath.Base(os.Args[0]))
	content, err := os.ReadFile(os.Args[0])
	if err := cmp.Or(err, os.WriteFile(program, content, 0o700)); err != nil {
		t.Fatal(err)
	}
	var steps []string
	for finished, name := false, t.Name(); !finished; {
		finished = true
		t.Run(strconv.Itoa(len(steps)+1), func(t *testing.T) {
			n := arrive(t)
			n.git("init", "-q")
			n.write("AGENTS.md", "Mine.\n")
			n.must(os.WriteFile(filepath.Join(n.user, "config.toml"), nil, 0o600)) // Codex's
			run := func(killAt int) ([]byte, error) {
				child := exec.Command(program, "-test.run=^"+name+"$")
				child.Env = []string{killAtVariable + "=" + strconv.Itoa(killAt), rootVariable + "=" + n.root}
				for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME", "CODEX_HOME", home.Env, hubs.Env} {
					child.Env = append(child.Env, name+"="+os.Getenv(name))
				}
				return child.CombinedOutput()
			}
			out, err := run(len(steps) + 1)
			if step, killed := strings.CutPrefix(string(out), "killed at "); killed {
				steps, finished = append(steps, strings.TrimSpace(step)), false
			} else if err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			for name := range strings.Lines(n.git("ls-files", "--others", "--exclude-standard")) {
				if strings.Contains(n.read(strings.TrimSpace(name)), "coh_man_") {
					t.Errorf("git would add the keys in %s", name)
				}
			}

			if out, err := run(0); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			file, err := credentials.ReadPrivate(n.root)
			n.must(err)
			_, err = n.hub.Tenants.Tenant(t.Context(), file.TenantID)
			n.must(err)
			litter, _ := filepath.Glob(n.path(atomicfile.TempPrefix + "*"))
			if n.tenants() != 1 || litter != nil || strings.Count(n.read("AGENTS.md"), "BEGIN:") != 1 {
				t.Errorf("%s: %d tenants, %q", out, n.tenants(), litter)
			}
		})
	}
	t.Logf("%d steps: %q", len(steps), steps)
	for _, want := range []string{"publish .gitignore", "ask the hub", "publish .cohesivity", "forget retry keys", "publish AGENTS.md", "config.toml"} {
		if !strings.Contains(strings.Join(steps, "\n"), want) {
			t.Errorf("never killed at %q", want)
		}
	}
}

func TestCreationKilledBetweenLinkAndUnlinkIsMended(t *testing.T) {
	n := arrive(t)
	_, err := n.create(false)
	n.must(err)
	n.must(os.Link(n.path(credentials.Name), n.path(atomicfile.TempPrefix+"X")))
	if made, err := n.create(false); err != nil || !made.Reused {
		t.Errorf("%v, %v", made, err)
	}
}

func TestCreationNeverReplacesABadFile(t *testing.T) {
	const file = credentials.Name
	for says, spoil := range map[string]func(*newcomer){
		"open to other users": func(n *newcomer) { n.must(os.Chmod(n.path(file), 0o644)) },
		"hard link":           func(n *newcomer) { n.must(os.Link(n.path(file), n.path("copy"))) },
		"is a link": func(n *newcomer) {
			n.must(cmp.Or(os.Rename(n.path(file), n.path("real")), os.Symlink("real", n.path(file))))
		},
		"coh_application_key": func(n *newcomer) { n.write(file, strings.Replace(n.read(file), "coh_app_", "", 1)) },
		"git tracks":          func(n *newcomer) { n.git("init", "-q"); n.git("add", "-f", file) },
	} {
		n := arrive(t)
		_, err := n.create(false)
		n.must(err)
		spoil(n)
		before := n.read(file)
		if _, err := n.create(false); !strings.Contains(fmt.Sprint(err), says) || n.read(file) != before || n.tenants() != 1 {
			t.Errorf("%s: %v, with %d tenants", says, err, n.tenants())
		}
	}
}

func TestBrokenSignInStopsOnlyANewTenant(t *testing.T) {
	n := arrive(t)
	_, err := n.create(false)
	n.must(err)
	dir, err := login.Dir()
	n.must(cmp.Or(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "mcp-auth.json"), []byte("{"), 0o600)))
	_, err = n.create(false)
	n.must(cmp.Or(err, os.Remove(n.path(credentials.Name))))
	if _, err := n.create(false); err == nil || n.tenants() != 1 {
		t.Errorf("%v, with %d tenants", err, n.tenants())
	}
	n.must(os.RemoveAll(dir))
	if _, err := n.create(false); err != nil || n.tenants() != 2 {
		t.Errorf("signed out, and with the file gone: %v, with %d tenants", err, n.tenants())
	}
}

func TestSetupWaitsForThePersonAndRunsDoNotOverlap(t *testing.T) {
	n := arrive(t)
	n.write("README.md", "# Café\n")
	made, err := createIn(t, n.root, func(*tenant.Setup) (bool, error) {
		if _, err := n.create(true); !fault.Is(err, fault.Conflict) {
			t.Errorf("an overlapping run: %v", err)
		}
		return false, nil
	})
	n.must(err)
	shown, _ := json.Marshal(made)
	if n.read("README.md") != "# Café\n" || !strings.Contains(string(shown), "guidance to README.md") || !strings.Contains(made.Setup.Command, n.root) || strings.Contains(string(shown), "coh_") {
		t.Errorf("%s", shown)
	}
}

func TestAnOldAttemptWhoseTenantHasExpiredStartsAgain(t *testing.T) {
	n := arrive(t)
	crashpoint.Hook = func(step string) error { return map[string]error{"publish .cohesivity": os.ErrPermission}[step] }
	_, err := n.create(false)
	if crashpoint.Hook = nil; err == nil {
		t.Fatal("the write did not fail")
	}
	_, err = n.hub.Store.ExecContext(t.Context(), `UPDATE tenants SET expires_at = 1`)
	n.must(err)
	if _, err := n.create(false); err != nil || n.tenants() != 2 {
		t.Errorf("%v, with %d tenants", err, n.tenants())
	}
}

func TestARetryKeyIsSentOnlyWhereItIsTaken(t *testing.T) {
	const key = "0123456789abcdef0123456789abcdef0123456789abcdef"
	for properties, want := range map[string]string{`{}`: "", `{"idempotency_key":{}}`: key} {
		n := arrive(t)
		sent := make(chan string, 2)
		mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var call struct {
				Params struct {
					Name      string
					Arguments struct {
						Key string `json:"idempotency_key"`
					}
				}
			}
			if _ = json.NewDecoder(r.Body).Decode(&call); call.Params.Name != "" {
				sent <- call.Params.Arguments.Key
			}
			fmt.Fprintf(w, `{"result":{"tools":[{"name":"create_tenant","inputSchema":{"properties":%s}}]}}`, properties)
		}))
		defer mock.Close()
		t.Setenv(hubs.Env, mock.URL)
		if _, err := n.create(false); err == nil || n.read(credentials.Name) != "" {
			t.Fatalf("an answer with no credentials gives %v", err)
		}
		<-sent
		saved, _ := filepath.Glob(filepath.Join(n.user, "state", "projects", "*", "creation", "*.json"))
		for _, path := range saved { // as version 1 has it
			n.must(os.WriteFile(path, []byte(`{"version":1,"key":"`+key+`"}`), 0o600))
		}
		if _, _ = n.create(false); <-sent != want {
			t.Errorf("with %s, the key sent is not %q", properties, want)
		}
	}
}
