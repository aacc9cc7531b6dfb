//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestThePersonCanWidenOrNarrowWhatACommandReaches(t *testing.T) {
	tools := sandboxTools(t)
	for _, c := range []struct {
		name, config, script string
		flags, env           []string
		before, after        map[string]string // files in the home folder; "" is none
		needsMounts          bool
	}{
		{
			name: "a writable folder really changes, and its sibling does not", flags: []string{"--writable", "~/out"},
			before: map[string]string{"out/a": "old", "other/a": "old"},
			script: `printf new > ~/out/a; printf new > ~/out/b; cat ~/out/b; (printf new > ~/other/a) || :`,
			after:  map[string]string{"out/a": "new", "out/b": "new", "other/a": "old"},
		},
		{
			name: "a writable file really changes", flags: []string{"--writable", "~/log"},
			before: map[string]string{"log": "old"}, script: `printf new > ~/log`, after: map[string]string{"log": "new"},
		},
		{
			name: "credentials in a writable folder stay hidden", flags: []string{"--writable", "~/.config"},
			before: map[string]string{".config/gh/hosts.yml": "made-up"}, script: `! grep -r made-up ~/.config`,
		},
		{
			name: "expose shows one credential folder, read-only", config: `expose = ["~/.aws"]`,
			before: map[string]string{".aws/config": "made-up", ".ssh/id": "made-up"},
			script: `grep made-up ~/.aws/config; rm ~/.aws/config || :; ! grep made-up ~/.ssh/id`,
			after:  map[string]string{".aws/config": "made-up"},
		},
		{
			name: "expose shows one file of a hidden folder", config: `expose = ["~/.ssh/known_hosts"]`,
			before: map[string]string{".ssh/known_hosts": "made-up", ".ssh/id": "made-up"},
			script: `grep made-up ~/.ssh/known_hosts; ! grep made-up ~/.ssh/id`,
		},
		{
			name: "expose shows the project's backend keys", config: `expose = [".cohesivity"]`,
			before: map[string]string{"project/.cohesivity": "made-up"}, script: `grep made-up .cohesivity`,
		},
		{
			name: "nothing exposes the signing key", config: `expose = ["~", "~/.drawbridge", "~/.drawbridge/signing.key"]`,
			script: `! grep drawbridge-key ~/.drawbridge/signing.key`,
		},
		{
			name: "expose_env passes the variables that it matches", config: `expose_env = ["NPM_*"]`,
			env:    []string{"NPM_TOKEN=made-up", "GH_TOKEN=made-up", "EDITOR=ed"},
			script: `test "$NPM_TOKEN,$GH_TOKEN,$EDITOR" = made-up,,ed`,
		},
		{
			name: "hide covers files and folders", config: `hide = ["~/diary", "~/tax.txt", "~/absent"]`,
			before: map[string]string{"diary/monday": "made-up", "tax.txt": "made-up", "open.txt": "made-up"},
			script: `grep made-up ~/open.txt; ! grep made-up ~/diary/monday && ! grep made-up ~/tax.txt`,
		},
		{
			name: "hide takes patterns", config: `hide = ["*.pem", ".env*", "~/notes/*.{md,txt}", "keys/**"]`,
			before: map[string]string{
				"project/a/b.pem": "made-up", "project/.env.local": "made-up", "project/keys/a/b": "made-up", "notes/a.md": "made-up", "notes/a.go": "open",
			},
			script: `grep one a.txt; grep open ~/notes/a.go; ! cat a/b.pem .env.local keys/a/b ~/notes/a.md "$PROJECT/a/b.pem" | grep made-up`,
		},
		{
			name: "the agents' other sign-in files are hidden",
			before: map[string]string{
				".gemini/gemini-credentials.json": "made-up", ".gemini/mcp-oauth-tokens.json": "made-up",
				".codex/.credentials.json": "made-up", ".claude.json": "made-up",
			},
			script: `! cat ~/.gemini/*.json ~/.codex/.credentials.json ~/.claude.json | grep made-up`,
		},
		{
			name: "hiding the project's parent hides all but the project", config: `hide = ["~"]`,
			before: map[string]string{"sibling/a": "made-up"}, script: `grep one a.txt; ! grep made-up ~/sibling/a`,
		},
		{
			name: "hide wins inside an exposed folder", config: "expose = [\"~/.aws\"]\nhide = [\"~/.aws/credentials\"]",
			before: map[string]string{".aws/config": "made-up", ".aws/credentials": "made-up"},
			script: `grep made-up ~/.aws/config; ! grep made-up ~/.aws/credentials`,
		},
		{
			name: "npm keeps its registry and loses its sign-in", before: map[string]string{".npmrc": "registry=kept\n//host/:_authToken=made-up\n"},
			script: `grep kept "$npm_config_userconfig"; ! cat ~/.npmrc "$npm_config_userconfig" | grep made-up`,
		},
		{
			name: "caches are warm, and writes to them are thrown away", config: `caches = ["~/tool"]`, needsMounts: true,
			before: map[string]string{".cache/a": "old", ".npm/a": "old", "tool/a": "old"},
			script: `for dir in ~/.cache ~/.npm ~/tool; do grep old $dir/a; echo new > $dir/a; echo new > $dir/b; grep new $dir/a; done`,
			after:  map[string]string{".cache/a": "old", ".npm/a": "old", "tool/a": "old", ".cache/b": "", "tool/b": ""},
		},
		{
			name:   "caches that do not exist yet can be made",
			script: `mkdir -p "$GOCACHE" "$GOMODCACHE" "${XDG_CACHE_HOME:-$HOME/.cache}" "${npm_config_cache:-$HOME/.npm}"`,
		},
		{
			name:   "temporary files, devices and the command's own sockets work",
			script: `echo a > "$(mktemp)"; echo a > /dev/null; ` + probeName + ` converse "$TMPDIR/own.sock"`,
		},
	} {
		for _, w := range ways {
			if c.needsMounts && w.lacks != nil {
				continue
			}
			t.Run(c.name+"/"+w.name, func(t *testing.T) {
				t.Parallel()
				needLandlock(t, 1)
				s := site{account: asUser, tools: tools, lacks: w.lacks}.build(t)
				s.configure(t, c.config)
				s.env = append(s.env, c.env...)
				for name, content := range c.before {
					s.write(t, name, content)
				}
				if r := s.try(t, c.script, append([]string{"--isolation", w.flag}, c.flags...)...); len(r.Changes) > 0 {
					t.Errorf("the plan holds %v, want nothing", r.Changes)
				}
				for name, want := range c.after {
					if got := s.read(name); got != want {
						t.Errorf("%s holds %q, want %q", name, got, want)
					}
				}
			})
		}
	}
}

func TestWritableCannotOpenTheProjectOrTheKeys(t *testing.T) {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	s.run(t, "ln", "-s", s.project, "../alias")
	for path, want := range map[string]string{
		".": "overlaps", ".git": "overlaps", "~": "overlaps", "~/alias": "overlaps", "~/.drawbridge": "overlaps", "~/absent": "create it first",
	} {
		if r := s.run(t, tryArgs("echo began", "--writable", path)...); r.ok || !strings.Contains(r.stderr, want) || strings.Contains(r.stderr, "began") {
			t.Errorf("--writable %s: want a refusal with %q; got:\n%s", path, want, r.stderr)
		}
	}
}

func TestRootCannotChangeTheHostsDevicesOrKernelFiles(t *testing.T) {
	s := site{account: asRoot, tools: sandboxTools(t)}.build(t)
	s.try(t, probeName+" shielded /dev/null /dev/tty /dev/urandom /dev/stdin /proc/sys /proc/meminfo /sys; echo a > /dev/null")
}

func TestACommandsTemporaryFolderGoesWithIt(t *testing.T) {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	for _, w := range ways {
		s.lacks = w.lacks
		said := strings.Fields(s.try(t, "mktemp", "--isolation", w.flag).stderr)
		left := said[len(said)-1]
		if w.lacks != nil {
			left = filepath.Dir(left)
		}
		if _, err := os.Lstat(left); !filepath.IsAbs(left) || err == nil {
			t.Errorf("%s: %q is left behind", w.name, left)
		}
	}
}

func TestASettingThatCouldHideNothingIsRefused(t *testing.T) {
	s := site{account: asUser, tools: sandboxTools(t)}.build(t)
	for _, setting := range []string{`hide = ["a.pem, b.pem"]`, `hide = ["[a"]`, `hide = ["$HOME/a"]`, `hide = ["!a"]`, `hide = [""]`, `expose_env = ["A,B"]`} {
		s.configure(t, setting)
		if r := s.run(t, tryArgs("echo began")...); r.ok || !strings.Contains(r.stderr, "config.toml") || strings.Contains(r.stderr, "began") {
			t.Errorf("%s: want a refusal that names the file; got:\n%s", setting, r.stderr)
		}
	}
}
