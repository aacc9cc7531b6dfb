package hubs_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"drawbridge/internal/hub"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/hubtest"
	"drawbridge/internal/testkit/signintest"
)

// A user has an empty home, one project, and the real program.
type user struct {
	t                      *testing.T
	program, home, project string
}

func newUser(t *testing.T) *user {
	t.Parallel()
	u := &user{t, testkit.Binary(t), t.TempDir(), t.TempDir()}
	t.Cleanup(func() { u.must("hub", "stop") })
	return u
}

func (u *user) run(args ...string) (string, error) {
	cmd := exec.Command(u.program, args...)
	cmd.Dir = u.project
	cmd.Env = []string{"HOME=" + u.home, "XDG_CONFIG_HOME=" + u.home, "DRAWBRIDGE_HOME=" + u.home, "DRAWBRIDGE_HUB_LISTEN=127.0.0.1:0"}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (u *user) must(args ...string) string {
	u.t.Helper()
	out, err := u.run(args...)
	if err != nil {
		u.t.Errorf("%q: %v\n%s", args, err, out)
	}
	return out
}

func (u *user) says(want string, args ...string) {
	u.t.Helper()
	if out, _ := u.run(args...); !strings.Contains(out, want) {
		u.t.Errorf("%q does not say %q:\n%s", args, want, out)
	}
}

func (u *user) data() string { return filepath.Join(u.home, "hub") }

func (u *user) create() *hub.Process {
	u.t.Helper()
	u.must("tenant", "create", "--json")
	p, err := hub.Find(u.t.Context(), u.data())
	if p == nil {
		u.t.Fatalf("no hub outlived the command: %v", err)
	}
	return p
}

func TestTheEmbeddedHubComesBackWithItsAddressAndData(t *testing.T) {
	u := newUser(t)
	first := u.create()
	u.must("tenant", "provision", "sqlite")
	u.says("Stopped the hub at "+first.URL, "hub", "stop")
	u.says("No hub is running", "hub", "status")

	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() { u.says("sqlite", "tenant", "status") })
	}
	calls.Wait()
	u.says("Running at "+first.URL, "hub", "status")

	second, err := hub.Find(t.Context(), u.data())
	testkit.Must(t, err)
	process, err := os.FindProcess(second.PID)
	testkit.Must(t, err)
	testkit.Must(t, process.Kill())
	u.says("sqlite", "tenant", "status")
}

func TestAProgramThatTookThePortGetsNoKey(t *testing.T) {
	u := newUser(t)
	p := u.create()
	u.must("hub", "stop")
	var keys atomic.Int32
	other := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/-/process" {
			keys.Add(1)
		}
		_, _ = w.Write([]byte("{}"))
	}))
	testkit.Must(t, other.Listener.Close())
	var err error
	other.Listener, err = net.Listen("tcp", p.Address)
	testkit.Must(t, err)
	other.Start()
	defer other.Close()
	u.says("cannot have its port", "tenant", "status")

	// The folder is in use while a hub starts, and its record is then stale.
	lock := flock.New(filepath.Join(u.data(), "hub.lock"))
	testkit.Must(t, lock.Lock())
	u.says("does not answer", "tenant", "status")
	testkit.Must(t, lock.Close())
	if keys.Load() != 0 {
		t.Errorf("the other program got %d requests", keys.Load())
	}
	other.Close()
	u.must("tenant", "status")
}

func TestAnExpiredTenantIsWarnedAndCanBeClaimedWithoutAnAccount(t *testing.T) {
	u := newUser(t)
	p := u.create()
	u.must("tenant", "provision", "sqlite")
	u.must("hub", "stop")
	db, err := hub.OpenStore(t.Context(), hub.Config{Data: u.data()})
	testkit.Must(t, err)
	_, err = db.ExecContext(t.Context(), `UPDATE tenants SET expires_at = $1`, time.Now().AddDate(0, -2, 0).UnixMilli())
	testkit.Must(t, err)
	testkit.Must(t, db.Close())

	t.Run("a plain hub on the folder keeps the data too", func(t *testing.T) {
		testkit.Must(t, hubtest.Start(t, hub.Config{Data: u.data(), Listen: p.Address}).Tenants.Sweep(t.Context()))
	})

	// The week starts with the warning, however long the person was away.
	warning := regexp.MustCompile(`will be destroyed at (\S+Z)`).FindStringSubmatch(u.must("tenant", "status"))
	if warning == nil {
		t.Fatal("the status has no warning")
	}
	if at, err := time.Parse(time.RFC3339, warning[1]); time.Until(at) < 6*24*time.Hour {
		t.Errorf("the grace ends at %s, %v", at, err)
	}
	link := regexp.MustCompile(`/c/[\w-]+`).FindString(u.must("tenant", "claim", "--json"))
	if page := signintest.NewBrowser(t, p.URL).Get(link).Decide(""); !strings.Contains(page.Body, "no longer expires") {
		t.Fatal(page.Body)
	}
	if status := u.must("tenant", "status"); !strings.Contains(status, "claimed") || !strings.Contains(status, "sqlite") || strings.Contains(status, "destroyed") {
		t.Error(status)
	}
}
