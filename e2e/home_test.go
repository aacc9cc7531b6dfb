//go:build linux

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"drawbridge/internal/testkit"
)

func TestThePersonIsToldWhatWasThrownAwayWithTheHomeFolder(t *testing.T) {
	tools := sandboxTools(t)
	for _, isolation := range []string{"auto", "copy"} {
		t.Run(isolation, func(t *testing.T) {
			t.Parallel()
			s := site{account: asUser, tools: tools}.build(t)
			s.configure(t, `caches = ["~/own"]`)
			for _, name := range []string{"sibling/a", "gone", "opened", ".ssh/id", ".config/gh/hosts.yml"} {
				s.write(t, name, "made-up\n")
			}
			r := s.try(t, `cd; git config --global user.name Other; echo new > sibling/a; rm gone; : >> opened
				mkdir -p .m2/repository .cache own .unheard-of/cache tagged empty
				touch .m2/repository/a .cache/a own/a .unheard-of/cache/a tagged/CACHEDIR.TAG tagged/a .bash_history
				mv .ssh seen || :; mv .config/gh seen || :; ! grep -rs made-up .ssh .config seen`, "--isolation", isolation)
			var result struct{ Warnings []struct{ Message string } }
			testkit.Must(t, json.Unmarshal([]byte(r.stdout), &result))
			if len(result.Warnings) != 1 || !strings.HasSuffix(result.Warnings[0].Message, "keep them): ~/.gitconfig, ~/gone, ~/sibling/a") {
				t.Errorf("the warnings are %q", result.Warnings)
			}
			if s.read("sibling/a") != "made-up\n" || s.read("gone") == "" || s.read(".cache/a") != "" || strings.Contains(s.read(".gitconfig"), "Other") {
				t.Error("the real home folder has changed")
			}
		})
	}
}

func TestWhereTheHomeFolderHasNoLayerToolsAreMovedAndAFailureIsExplained(t *testing.T) {
	tools := sandboxTools(t)
	for name, c := range map[string]struct {
		site site
		warm bool // whether the folders that it has can still be written
	}{
		"a mount in it": {site{account: asOwnRoot, lacks: []string{noPlainHome}}, true},
		"no namespaces": {site{account: asUser, lacks: []string{noClone}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needLandlock(t, 1)
			c.site.tools = tools
			s := c.site.build(t)
			s.write(t, "mounted/a", "")
			s.write(t, ".tool/a", "")
			s.try(t, `mkdir -p "$GOPATH/pkg/sumdb" "$GOMODCACHE" "$CARGO_HOME" "$PNPM_HOME" "$XDG_CACHE_HOME" "${MAVEN_OPTS#*=}"`)
			if ok := s.run(t, tryArgs("echo new > ~/.tool/a")...).ok; ok != c.warm || s.read(".tool/a") != "" {
				t.Errorf("writing ~/.tool worked: %t", ok)
			}
			said := s.run(t, tryArgs("mkdir ~/.unheard-of")...).stderr
			wantText(t, "the hint", said, "the home folder is read-only")
			wantText(t, "the hint", said, "--writable PATH")
		})
	}
}
