package sandbox

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"drawbridge/internal/sandbox/jail"
)

func TestAnOldLandlockIsReportedWithItsGaps(t *testing.T) {
	for _, c := range []struct {
		version             int
		truncation, sockets bool // whether each is still possible
	}{
		{1, true, true}, {jail.LandlockTruncate, false, true}, {jail.LandlockSockets, false, false},
	} {
		box := &Box{Confinement: jail.Confinement{Landlock: c.version}}
		box.Report = reportOf(Layout{Isolation: Copy}, box.Confinement, jail.Granted{}, false)
		if !box.Enforced || strings.Contains(box.Why, "emptying a file") != c.truncation || strings.Contains(box.Why, "unix sockets") != c.sockets {
			t.Errorf("with version %d, the report is %+v", c.version, box.Report)
		}
		advice := strings.Join(box.Support(nil).Advice, " ")
		if runtime.GOOS == "linux" && strings.Contains(advice, "unix sockets") != c.sockets {
			t.Errorf("with version %d, the doctor says %q", c.version, advice)
		}
	}
}

func TestEachObstacleHasARemedyOfItsOwn(t *testing.T) {
	for obstacle, want := range map[jail.Obstacle]string{
		jail.NotLinux: "WSL 2", jail.NoNamespaces: "user namespaces", jail.ForeignOwner: `chown -R "$(id -u):$(id -g)" "/p"`,
		jail.AppArmor: "AppArmor profile", jail.MountInside: "Move that mount", jail.UnfitUpper: "ext4", jail.Other: "Linux 5.12",
	} {
		if got := remedy(obstacle, "/p"); !strings.Contains(got, want) {
			t.Errorf("the remedy for obstacle %d is %q, want %q in it", obstacle, got, want)
		}
	}
}

func TestThePackageHasTheProfileThatDoctorWouldPrint(t *testing.T) {
	packaged, err := os.ReadFile("../../.ci/debian/apparmor")
	if err != nil || string(packaged) != appArmorProfile("/usr/bin/drawbridge") {
		t.Errorf("the package has %s, %v", packaged, err)
	}
}

func TestAProfileIsForItsProgramsPathAlone(t *testing.T) {
	const want = `"/a b/\x2a\x22\x0aEND\xc3\xa9/d"`
	if got := appArmorProfile("/a b/*\"\nENDé/d"); !strings.Contains(got, want) {
		t.Errorf("the profile is\n%s", got)
	}
}
