//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"drawbridge/internal/testkit"
)

func withFolders(t *testing.T, s site) *site {
	t.Helper()
	built := s.build(t)
	built.shell(t, `mkdir -p d/e/f other ~/notes; echo 1 >d/1; echo 2 >d/e/2; ln -s 1 d/link; echo o >other/o; echo n >~/notes/n
		chmod 750 d; chmod 555 d/e; touch -d 2001-01-01 d d/e`)
	return built
}

func TestFoldersAreRenamedInAnOverlayAsOutside(t *testing.T) {
	tools := sandboxTools(t)
	const describe = `; cd ~; find notes* project -name .git -prune -o -path 'project/*' -printf '%p %y %m %TY\n' -o -printf '%p\n' | sort`
	for name, script := range map[string]string{
		"by a relative name":   `perl -e 'rename "d/", "moved" or die $!'`,
		"by an absolute one":   `cd /; perl -e 'rename "$ENV{PROJECT}/d", "$ENV{PROJECT}/other/d" or die $!'`,
		"by descriptors":       probeName + ` rename d moved 0`,
		"in an exchange":       probeName + ` rename d other 2`,
		"onto a full folder":   `perl -e 'rename "d", "other" or print $!'`,
		"in the home folder":   `perl -e 'rename "../notes", "../notes2" or die $!'`,
		"with an open file":    `exec 3>>d/1; perl -e 'rename "d", "moved" or die $!'; echo more >&3; cat moved/1`,
		"many times at a time": `for i in 1 2 3 4; do mkdir n$i; perl -e 'rename("n$ARGV[0]", "m$ARGV[0]") && rename("m$ARGV[0]", "n$ARGV[0]") or die $! for 1..50' $i & done; wait`,
	} {
		for _, who := range []account{asRoot, asUser} {
			t.Run(name+"/"+string(who), func(t *testing.T) {
				t.Parallel()
				s := withFolders(t, site{account: who, tools: tools})
				r := s.try(t, script+describe)
				if want := s.shell(t, script+describe); r.stderr != want || r.Isolation != "overlay" {
					t.Errorf("in the %s:\n%s\noutside:\n%s", r.Isolation, r.stderr, want)
				}
			})
		}
	}
}

func TestARenameThatFailsMidwayIsUndone(t *testing.T) {
	s := withFolders(t, site{account: asUser, tools: sandboxTools(t)})
	// A hidden file is a mount, which cannot move.
	s.shell(t, "cd ~/notes; mkdir deep; for i in $(seq 20); do echo $i >$i; echo $i >deep/$i; done; echo made-up >deep/key")
	s.configure(t, `hide = ["~/notes/deep/key"]`)
	const list = "cd ~; ls -A; find notes -type f | sort | xargs grep ^ | grep -v deep/key"
	r := s.try(t, `perl -e 'rename "../notes", "../moved" and die'; ! grep -r made-up ~/notes; `+list)
	if want := s.shell(t, list); r.stderr != want || strings.Contains(r.stdout, "thrown away (") {
		t.Errorf("the view has\n%s\nwant\n%s\n%s", r.stderr, want, r.stdout)
	}
}

func TestARenameChangesNothingOutsideTheView(t *testing.T) {
	s := withFolders(t, site{account: asUser, tools: sandboxTools(t)})
	inode := func() uint64 {
		info, err := os.Stat(filepath.Join(s.project, "d"))
		testkit.Must(t, err)
		return info.Sys().(*syscall.Stat_t).Ino
	}
	before := inode()
	s.try(t, `perl -e 'rename "d", "moved" and die'; ls d/1`, "--read-only")
	s.try(t, `perl -e 'rename "d", "/tmp/moved" and die; rename "d", "moved" or die'`)
	if inode() != before || s.read("project/d/1") != "1\n" {
		t.Error("the real folder has changed")
	}
}

func TestWithoutAListenerAFailedRenameIsExplained(t *testing.T) {
	s := withFolders(t, site{account: asUser, tools: sandboxTools(t), lacks: []string{noListener}})
	r := s.run(t, tryArgs(`perl -e 'rename "d", "moved" or die $!'`)...)
	wantText(t, "the output", r.stderr, "Invalid cross-device link at")
	wantText(t, "the output", r.stderr, "use `mv`, then `git add -A`")
}
