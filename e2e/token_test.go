//go:build linux

package e2e

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"testing"

	"drawbridge/internal/testkit"
)

func signedIn(token string) string {
	return `{"accessToken":"` + token + `","refreshToken":"` + token + `"}`
}

// The CLIs are shell scripts here. Each waits on its standard input for the host's part.
func TestASignInSurvivesARefreshOnEitherSide(t *testing.T) {
	tools := sandboxTools(t)
	for _, c := range []struct{ cli, file string }{
		{"claude", ".claude/.credentials.json"},
		{"codex", ".codex/auth.json"},
		{"codex", ".codex/.credentials.json"},
		{"gemini", ".gemini/oauth_creds.json"},
		{"gemini", ".gemini/mcp-oauth-tokens.json"},
		{"opencode", ".local/share/opencode/auth.json"},
		{"opencode", ".local/share/opencode/mcp-auth.json"},
		{"agy", ".gemini/antigravity-cli/antigravity-oauth-token"},
		{"agy", ".gemini/jetski-standalone-oauth-token"},
	} {
		for _, w := range ways {
			t.Run(c.file+"/"+w.name, func(t *testing.T) {
				t.Parallel()
				needLandlock(t, 1)
				s := site{account: asUser, tools: tools, lacks: w.lacks}.build(t)
				s.write(t, c.file, signedIn("first"))
				program := s.write(t, "bin/"+c.cli, "#!/bin/sh\nf=~/"+c.file+"\neval \"$1\"\n")
				testkit.Must(t, os.Chmod(program, 0o755))
				during := func(script, host string) {
					cmd := s.command(t, "drawbridge", "try", "--isolation", w.flag, "--", program, "grep -q . $f; echo began; read go; "+script)
					in, _ := cmd.StdinPipe()
					out, _ := cmd.StderrPipe()
					testkit.Must(t, cmd.Start())
					_, _ = bufio.NewReader(out).ReadString('\n')
					if host != "" {
						testkit.Must(t, os.Rename(s.write(t, "fresh", signedIn(host)), filepath.Join(s.home, c.file)))
					}
					in.Close()
					said, _ := io.ReadAll(out)
					if err := cmd.Wait(); err != nil {
						t.Fatalf("%s: %v\n%s", script, err, said)
					}
				}
				write := func(token string) string { return "printf %s '" + signedIn(token) + "' >$f" }
				holds := func(when, token string) {
					if got := s.read(c.file); got != signedIn(token) {
						t.Fatalf("%s, the real file holds %q", when, got)
					}
				}
				during(write("second"), "")
				holds("after the run's refresh", "second")
				during(write(""), "")
				holds("after the run has blanked its token", "second")
				during("until grep -q third $f; do sleep 0.05; done; sleep 0.3; { "+write("")+"; } 2>/dev/null || true", "third")
				holds("after the host's refresh", "third")
				if c.cli != "opencode" { // which shares the real file
					during("{ "+write("stale")+"; } 2>/dev/null || true", "fourth")
					holds("after a refresh on both sides", "fourth")
				}
			})
		}
	}
}
