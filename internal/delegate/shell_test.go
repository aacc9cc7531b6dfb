//go:build linux

package delegate

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/gate"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/testkit"
)

// A worker takes over in init, so the CLI must be listed before that.
var _ = func() bool {
	CLIs = append(CLIs, shell)
	return true
}()

// shell is a CLI whose prompt is a script, which can print any stream at all.
var shell = &agent.CLI{
	Name: "sh", Title: "The shell", Has: []agent.Option{agent.Model, agent.AddDirs, agent.JSONSchema},
	Profile: func(userHome string) sandbox.Profile {
		state := filepath.Join(userHome, ".shell")
		return sandbox.Profile{
			Private: []string{state}, PrivateFiles: []string{state + ".json"}, Env: []string{"SHELL_API_KEY"},
			Kept: []string{filepath.Join(state, "chats", "*.log")}, Shared: []string{filepath.Join(userHome, ".shell-db")},
		}
	},
	Invoke: func(turn agent.Turn) (agent.Invocation, error) {
		const prelude = `event() { printf '{"%s":"%s"}\n' "$1" "$2"; }; finish() { event say "$1"; echo '{"done":true,"tokens":10}'; }
			many() { head -c "$1" /dev/zero | tr '\0' x; }
			event conversation "${RESUME:-c$(od -An -N8 -tx8 /dev/urandom | tr -d ' ')}"` + "\n"
		return agent.Invocation{
			Args: []string{filepath.Join(turn.Temp, "script")}, Files: map[string]string{"script": prelude + turn.Prompt},
			Env: []string{"RESUME=" + turn.Resume, "MODEL=" + turn.Model},
		}, nil
	},
	Decode: func(_ agent.Turn, a *agent.Progress) agent.Decoder { return shellDecoder{a} },
}

type shellDecoder struct{ *agent.Progress }

func (d shellDecoder) Stdout(line []byte) {
	var e struct {
		Conversation, Say, Call string
		Structured              json.RawMessage
		Tokens                  int64
		Done                    bool
	}
	if json.Unmarshal(line, &e) != nil {
		return
	}
	d.Say(e.Say)
	d.Usage.Add(agent.Usage{Output: e.Tokens})
	switch {
	case e.Conversation != "":
		d.Conversation = e.Conversation
	case e.Call != "":
		d.Call(e.Call, e.Call, nil)
	case e.Structured != nil:
		d.Structured = e.Structured
	case e.Done:
		d.Finish()
	}
}

func (shellDecoder) End(int, string) {}

// A desk is a project and a home folder to run jobs in.
type desk struct {
	*testing.T
	gate      *gate.Gate
	home      string
	isolation sandbox.Isolation
}

func newDesk(t *testing.T, config string) *desk {
	t.Helper()
	// Not in /tmp, which a sandbox replaces. A worker tidies for a moment after its job.
	home, err := os.MkdirTemp("/var/tmp", "drawbridge-")
	if err != nil {
		t.Fatal(err)
	}
	d := &desk{T: t, home: home, isolation: sandbox.Auto}
	t.Setenv("HOME", home)
	t.Setenv("DRAWBRIDGE_HOME", filepath.Join(home, ".drawbridge"))
	t.Setenv(DefaultDirEnv, "")
	d.write(".drawbridge/config.toml", config)
	d.gate, err = gate.Open(testkit.Repo(t, map[string]string{"a.txt": "one\n", "sub/b.txt": "two\n"}), gate.NoRules{})
	d.check(err)
	t.Cleanup(func() {
		d.await("the workers to end", func() bool { return len(d.processes("")) == 0 })
		d.gate.Close()
		_ = filepath.Walk(home, func(path string, _ os.FileInfo, _ error) error { return os.Chmod(path, 0o700) })
		d.check(os.RemoveAll(home))
	})
	return d
}

func (d *desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) write(name, content string) {
	d.Helper()
	d.check(os.MkdirAll(filepath.Dir(filepath.Join(d.home, name)), 0o700))
	d.check(os.WriteFile(filepath.Join(d.home, name), []byte(content), 0o600))
}

func read(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...))
	return string(content)
}

// processes lists the folders in /proc of what this desk's jobs started, by the
// start of their arguments.
func (d *desk) processes(name string) (found []string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		if strings.Contains(read(dir, "environ"), d.home) && strings.HasPrefix(read(dir, "cmdline"), name) {
			found = append(found, dir)
		}
	}
	return found
}

func (d *desk) await(what string, done func() bool) {
	d.Helper()
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			d.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (d *desk) start(r Request, follow *Follow) string {
	d.Helper()
	r.CLI = shell.Name
	id, err := Start(d.gate, Bounds{Isolation: d.isolation}, r, follow)
	d.check(err)
	return id
}

func (d *desk) find(id string) *Job {
	d.Helper()
	job, err := Find(d.gate, id)
	d.check(err)
	return job
}

func (d *desk) wait(id string, want agent.Status) *Job {
	d.Helper()
	ctx, cancel := context.WithTimeout(d.Context(), time.Minute)
	defer cancel()
	job, err := Wait(ctx, d.gate, id, nil, nil)
	d.check(err)
	if job.Status != want || job.OK != (want == agent.Success) {
		d.Fatalf("the job ended as %s (ok %t), not %s: %s\n%s", job.Status, job.OK, want, job.Error, read(filepath.Dir(job.LogPath), stderrFile))
	}
	return job
}

func (d *desk) run(script string, want agent.Status) *Job {
	d.Helper()
	return d.wait(d.start(Request{Prompt: script}, nil), want)
}

// startBusy starts a job that edits a file, and then never ends.
func (d *desk) startBusy(label string) string {
	d.Helper()
	id := d.start(Request{Prompt: "echo half > a.txt; event call sleep; sleep 600", Label: label}, nil)
	d.await("the job's call", func() bool { return d.find(id).ToolCallCount == 1 })
	return id
}

func (d *desk) cancel(id string) *Job {
	d.Helper()
	_, err := Cancel(d.Context(), d.gate, id)
	d.check(err)
	return d.wait(id, agent.Cancelled)
}

// needEnforcement ends a test of what only the kernel can do.
func (d *desk) needEnforcement(job *Job) {
	if !job.Enforced {
		testkit.Missing(d.T, "this system cannot enforce a sandbox")
	}
}
