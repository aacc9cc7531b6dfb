//go:build unix

package tenant_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"drawbridge/internal/backend/credentials"
	"drawbridge/internal/hub"
	"drawbridge/internal/tenant/remote"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/hubtest"
	"drawbridge/internal/testkit/mcptest"
	"drawbridge/internal/testkit/pgtest"
)

type members = map[string]any

// A project is used through the real program.
type project struct {
	*testing.T
	root, home string
	env        []string
	session    *mcp.ClientSession
	log        bytes.Buffer // the server's, to be read once it has ended
}

func newProject(t *testing.T, hubURL string) *project {
	p := &project{T: t, root: testkit.Repo(t, map[string]string{"README.md": "hello\n"}), home: t.TempDir()}
	p.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "XDG_CONFIG_HOME=" + p.home, "DRAWBRIDGE_HOME=" + p.home,
		"DRAWBRIDGE_HUB_URL=" + hubURL, "DRAWBRIDGE_HUB_LISTEN=127.0.0.1:0", "CLAUDE_PROJECT_DIR=" + p.root,
	}
	return p
}

func (p *project) must(err error) {
	p.Helper()
	testkit.Must(p, err)
}

func (p *project) want(text string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.Errorf("%q is not in: %.2000s", part, text)
		}
	}
}

func (p *project) save(f credentials.File) {
	if f.HubURL == "" {
		p.Fatal("such a file would send requests to a real service")
	}
	p.must(credentials.Create(p.root, f))
}

func (p *project) join(hubURL string) credentials.File {
	f, err := remote.Client{URL: hubURL}.Create(p.Context(), "")
	p.must(err)
	p.save(f)
	return f
}

func (p *project) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testkit.Binary(p.T), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.root, p.env, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// run ends the output with the error, if there is one.
func (p *project) run(args ...string) string {
	out, err := p.command(args...).CombinedOutput()
	if err != nil {
		return string(out) + err.Error()
	}
	return string(out)
}

func (p *project) connect() *mcp.ClientSession {
	if p.session == nil {
		cmd := p.command("mcp", "--toolsets", "backend")
		cmd.Stderr = &p.log
		p.session = mcptest.Connect(p, cmd)
	}
	return p.session
}

// call returns the whole result as JSON, without the escapes of its text.
func (p *project) call(tool string, args members) string {
	p.Helper()
	if args["project_root"] == nil && args["document"] == nil {
		args["project_root"] = p.root
	}
	result, err := p.connect().CallTool(p.Context(), &mcp.CallToolParams{Name: tool, Arguments: args, Meta: mcp.Meta{"note": "private-metadata"}})
	p.must(err)
	data, err := json.Marshal(result)
	p.must(err)
	return strings.ReplaceAll(string(data), `\"`, `"`)
}

func TestTheToolsWorkOnARealHub(t *testing.T) {
	h := hubtest.Start(t, hub.Config{})
	p := newProject(t, h.URL)
	p.want(p.call("tenant_status", members{}), `"error":"tenant_not_available"`, "create_tenant")
	p.want(p.call("get_cohesivity_documentation", members{"document": "offering", "offering": "sqlite"}), "/edge/sqlite", "text/markdown")
	p.want(p.call("get_cohesivity_documentation", members{"document": "offering", "offering": "../api"}), "tool_call_failed")
	f := p.join(h.URL)
	for _, confirmed := range []any{false, "true", 1} {
		p.want(p.call("provision_resource", members{"resource": "sqlite", "confirmed": confirmed}), "needs confirmed: true")
	}
	p.want(p.call("claim_tenant", members{}), "needs confirmed: true")
	p.want(p.call("tenant_status", members{"project_root": t.TempDir()}), "CLAUDE_PROJECT_DIR")
	p.want(p.call("tenant_status", members{"project_root": "."}), "not an absolute path")
	p.want(p.call("tenant_status", members{}), f.TenantID, `"resources":[]`)
	p.want(p.call("provision_resource", members{"resource": "mainframe", "confirmed": true}), "management_operation_failed", `"http_status":4`, "sqlite")
	p.want(p.call("provision_resource", members{"resources": []string{"sqlite", "object-storage"}, "confirmed": true}), "/edge/object-storage")
	p.want(p.call("provision_resource", members{"resource": "sqlite", "confirmed": true}), `"already_provisioned":true`)
	p.want(p.call("give_feedback", members{"feedback": " good "}), `"structuredContent":{"success":true}`)
	p.want(p.call("claim_tenant", members{"confirmed": true}), h.URL+"/c/")
	p.want(p.run("tenant", "status"), f.TenantID+": active, ephemeral until", "object-storage")
	p.want(p.run("tenant", "claim"), h.URL+"/c/")
	for tool, err := range p.connect().Tools(t.Context(), nil) {
		p.must(err)
		want := tool.Name == "create_tenant" || tool.Name == "claim_tenant" || tool.Name == "provision_resource"
		if forced := tool.Meta["anthropic/requiresUserInteraction"] == true; forced != want {
			t.Errorf("%s forces a question: %t", tool.Name, forced)
		}
	}
}

func TestEnvIsPrivateIgnoredAndShownByName(t *testing.T) {
	h := hubtest.Start(t, hub.Config{PostgresURL: pgtest.Start(t)})
	p := newProject(t, h.URL)
	f := p.join(h.URL)
	p.want(p.run("tenant", "provision", "postgres", "--configuration", `{"region":"apac"}`), "/edge/postgres")
	path := filepath.Join(p.root, ".env.local")
	p.must(os.WriteFile(path, []byte("MINE=1\r\n"), 0o644))
	shown := p.run("tenant", "env")
	if p.want(shown, "\nDATABASE_URL\n"); strings.ContainsAny(shown, "=/") {
		t.Errorf("a value was shown: %s", shown)
	}
	text, info, err := credentials.ReadRegular(p.root, ".env.local", 1<<20)
	p.must(err)
	p.want(string(text), "MINE=1\r\n", "KEY="+f.ApplicationKey+"\r\n", "DRAWBRIDGE_POSTGRES_URL="+h.URL+"/edge/postgres\r\n", "postgres://")
	if info.Mode().Perm() != 0o600 || strings.Contains(string(text), f.ManagementKey) {
		t.Errorf("the file has mode %v, or the management key", info.Mode())
	}
	testkit.Git(t, p.root, "check-ignore", ".env.local")
	testkit.Git(t, p.root, "check-ignore", ".drawbridge-tmp-left-by-a-crash")
	testkit.Git(t, p.root, "add", "-f", ".env.local")
	p.want(p.run("tenant", "env"), "git tracks .env.local", "exit status 1")
	p.must(os.Symlink("README.md", filepath.Join(p.root, ".env")))
	p.want(p.run("tenant", "env", "--file", ".env"), "is a link", "exit status 1")
	p.want(p.run("tenant", "env", "--file", "../.env"), "not the name of a settings file")
}

func TestAClaimOnTheEmbeddedHubIsConfirmedOnTheTerminal(t *testing.T) {
	p := newProject(t, "")
	defer p.run("hub", "stop")
	p.call("get_cohesivity_documentation", members{"document": "docs"}) // starts the hub
	address, err := hub.LastURL(filepath.Join(p.home, "hub"))
	p.must(err)
	p.join(address)
	p.want(p.run("tenant", "claim"), address+"/c/")
	for _, step := range [][2]string{{"n\n", "ephemeral"}, {"y\n", "claimed"}} {
		cmd := p.command("tenant", "claim")
		terminal, err := pty.Start(cmd)
		p.must(err)
		_, err = bufio.NewReader(terminal).ReadString(']') // keys typed before "[y/N]" are dropped
		p.must(err)
		_, err = terminal.WriteString(step[0])
		p.must(err)
		if err := cmd.Wait(); (err == nil) != (step[1] == "claimed") {
			t.Errorf("after %q: %v", step[0], err)
		}
		terminal.Close()
		p.want(p.run("tenant", "status"), "active, "+step[1])
	}
}
