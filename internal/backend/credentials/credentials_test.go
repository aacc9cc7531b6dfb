package credentials

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drawbridge/internal/testkit"
)

var v1 = File{
	TenantID: "calm-blue-heron", ManagementKey: "coh_man_aaaaabbbbbcccccddddd", ApplicationKey: "coh_app_11111222223333344444",
	ExpiresAt: "2026-01-04T03:04:05.000Z", Lifecycle: "ephemeral", RuntimeProfile: "v1-42", HubURL: "https://hub.example.com",
}

func TestVersion1IsReadHoweverItWasSaved(t *testing.T) {
	data, err := os.ReadFile("testdata/v1.txt")
	text := strings.ReplaceAll(string(data), "\r", "")
	if err != nil || v1.Text() != text {
		t.Fatalf("the fixture is not what is written: %v", err)
	}
	for name, saved := range map[string]string{
		"as written": text,
		"on Windows": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":     "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00",
		"by hand":    "# café\n" + strings.ReplaceAll(text, "=", " = ") + "tenant_id=a-later-one",
		"as a .env":  strings.NewReplacer("=", `="`, "\n", "\" # note\n", "ephemeral", "Ephemeral").Replace(text),
		"local time": strings.Replace(text, "T03:04:05.000Z", " 04:04:05+0100", 1),
	} {
		if got, err := Parse([]byte(saved)); err != nil || got != v1 {
			t.Errorf("%s: got %q, %v", name, got.Text(), err)
		}
	}
}

func TestOnlyAFileThatNeverMentionsAHubBelongsToTheService(t *testing.T) {
	bare := v1
	bare.HubURL = ""
	if f, err := Parse([]byte(bare.Text())); err != nil || f.Hub() != Service {
		t.Errorf("the hub is %q: %v", f.Hub(), err)
	}
	for _, line := range []string{
		"hub_url=", "hub_url: https://h.example", "export hub_url=https://h.example", "HUB_URL=https://h.example",
		"hub_url=http://h.example", "hub_url=https://me:pw@h.example", "# hub_url=https://h.example",
	} {
		if _, err := Parse([]byte(bare.Text() + line)); err == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}

func TestIgnoreAddsOneRuleThatHolds(t *testing.T) {
	for before, want := range map[string]string{
		"dist":                    "dist\n.cohesivity\n",
		"dist\r\n":                "dist\r\n.cohesivity\r\n",
		"/.cohesivity\ndist\n":    "/.cohesivity\ndist\n",
		".cohesivity\n!.cohes*\n": ".cohesivity\n!.cohes*\n.cohesivity\n",
	} {
		root := testkit.Repo(t, map[string]string{ignoreFile: before})
		for range 2 {
			if err := Ignore(t.Context(), root, Name); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(filepath.Join(root, ignoreFile)); string(got) != want {
			t.Errorf("%q became %q", before, got)
		}
		testkit.Git(t, root, "check-ignore", Name)
	}
}

func TestALargeFileIsRefused(t *testing.T) {
	root := testkit.Repo(t, map[string]string{Name: v1.Text() + strings.Repeat("\n", MaxSize)})
	if _, err := Read(root); !strings.Contains(fmt.Sprint(err), "128 KiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(v1.Text()))
	f.Add([]byte("runtime_profile=" + v1.ManagementKey + "\r" + v1.Text()))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse(data)
		if err != nil {
			if strings.Contains(err.Error(), managementPrefix) {
				t.Fatalf("an error repeats a key: %v", err)
			}
			return
		}
		if file.reveals(file.TenantID) || file.reveals(file.RuntimeProfile) {
			t.Fatal("the metadata holds a key")
		}
		if again, err := Parse([]byte(file.Text())); err != nil || again != file {
			t.Fatalf("%q does not survive being written: %v", file.Text(), err)
		}
	})
}
