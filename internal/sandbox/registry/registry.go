// Package registry finds the package registries that a person's own tools use.
//
// It knows no registry itself. Asking the tools gets a company's mirror right too.
package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"drawbridge/internal/home"
	"drawbridge/internal/network"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/paths"
)

// A question asks one tool.
type question struct {
	// programs are the tool's names, of which the first that is installed is asked.
	programs []string
	args     []string
	// answer is a pattern whose group holds a list of addresses.
	answer string
	// The answer can change with the variables that have this prefix, and with these files in the home folder.
	prefix string
	files  []string
}

var pipFiles = []string{".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf"}

var questions = map[string]question{
	"go": {
		programs: []string{"go"}, args: []string{"env", "GOPROXY", "GOSUMDB"}, answer: `(.+)`,
		prefix: "GO", files: []string{".config/go/env", "Library/Application Support/go/env"},
	},
	"npm": {
		programs: []string{"npm"}, args: []string{"config", "list", "--json"}, answer: `"(?:@.+:)?registry": "(.+)"`,
		prefix: "NPM_CONFIG_", files: []string{".npmrc"},
	},
	"yarn": {
		programs: []string{"yarn"}, args: []string{"config", "get", "registry"}, answer: `(?m)^(http.+)`,
		prefix: "YARN_", files: []string{".yarnrc", ".yarnrc.yml", ".npmrc"},
	},
	"pip": {
		programs: []string{"pip3", "pip"}, args: []string{"download", "--help"}, answer: `\(default\s+(http[^\s)]+)`,
		prefix: "PIP_", files: pipFiles,
	},
	"pip's other indexes": {
		programs: []string{"pip3", "pip"}, args: []string{"config", "list"}, answer: `extra-index-url='(.+)'`,
		prefix: "PIP_", files: pipFiles,
	},
	"gem": {
		programs: []string{"gem"}, args: []string{"sources"}, answer: `(?m)^(http.+)`,
		prefix: "GEM", files: []string{".gemrc"},
	},
}

// quiet keeps a tool from fetching itself, or news of itself, before it answers.
var quiet = []string{
	"GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0", "npm_config_update_notifier=false",
	"PIP_DISABLE_PIP_VERSION_CHECK=1", "COLUMNS=1000",
}

const (
	fileName = "registries.json"
	// An answer is also asked for again after a while, for the settings that no question lists.
	keptFor = 7 * 24 * time.Hour
	askTime = 10 * time.Second
)

type memory struct {
	Version int               `json:"version"`
	Answers map[string]answer `json:"answers"`
}

type answer struct {
	Stamp   string    `json:"stamp"`
	AskedAt time.Time `json:"askedAt"`
	// Origins are schemes and hosts, without the passwords and paths that a setting may have.
	Origins []string `json:"origins"`
}

// Find returns the registries, asking only those tools whose settings have changed.
// It runs no program from the work tree at top, and none of them reads that.
func Find(ctx context.Context, h *home.Home, top string) (found []*url.URL) {
	var old memory
	text, _ := os.ReadFile(h.Path(fileName)) // it is only a cache
	if json.Unmarshal(text, &old) != nil || old.Version != 1 {
		old = memory{}
	}
	now := memory{Version: 1, Answers: map[string]answer{}}
	var asking sync.WaitGroup
	var mu sync.Mutex
	changed := false
	for name, q := range questions {
		asking.Go(func() {
			program := q.program(top)
			a := old.Answers[name]
			stamp := q.stamp(program)
			stale := a.Stamp != stamp || time.Since(a.AskedAt) > keptFor
			if stale {
				a = q.ask(ctx, program, top, stamp)
			}
			mu.Lock()
			defer mu.Unlock()
			now.Answers[name] = a
			changed = changed || stale
		})
	}
	asking.Wait()
	if text, err := json.Marshal(now); changed && err == nil {
		_ = atomicfile.Write(h.Path(fileName), text, 0o600) // at worst they are asked again
	}
	return now.origins()
}

func (m memory) origins() (found []*url.URL) {
	var all []string
	for _, a := range m.Answers {
		all = append(all, a.Origins...)
	}
	for _, origin := range slices.Compact(slices.Sorted(slices.Values(all))) {
		if u, err := url.Parse(origin); err == nil {
			found = append(found, u)
		}
	}
	return found
}

// searchPath lists the folders of PATH that are the person's own, and not the project's.
func searchPath(top string) []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || top != "" && paths.Holds(top, paths.Real(dir))
	})
}

// program returns "" for a tool that is not installed.
func (q question) program(top string) string {
	for _, dir := range searchPath(top) {
		for _, name := range q.programs {
			if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return program
			}
		}
	}
	return ""
}

func (q question) stamp(program string) string {
	var facts []string
	for _, entry := range os.Environ() {
		if strings.HasPrefix(strings.ToUpper(entry), q.prefix) {
			facts = append(facts, entry)
		}
	}
	userHome, _ := os.UserHomeDir() // without one, there are no such files
	files := []string{program}
	for _, name := range q.files {
		files = append(files, filepath.Join(userHome, name))
	}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			facts = append(facts, fmt.Sprint(file, info.Size(), info.ModTime().UnixNano()))
		}
	}
	slices.Sort(facts)
	return blob.Hash([]byte(strings.Join(facts, "\x00")))
}

// ask takes a tool that fails to have no registry. One that was cut short is asked again next time.
func (q question) ask(ctx context.Context, program, top, stamp string) answer {
	a := answer{Stamp: stamp, AskedAt: time.Now().UTC()}
	if program == "" {
		return a
	}
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, q.args...)
	cmd.Dir = string(filepath.Separator) // tools read settings from each folder above theirs
	cmd.Env = slices.Concat(cmd.Environ(), quiet)
	cmd.Env = append(cmd.Env, "PATH="+strings.Join(searchPath(top), string(filepath.ListSeparator)))
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil && cmd.ProcessState != nil && !cmd.ProcessState.Exited() {
		return answer{}
	}
	for _, match := range regexp.MustCompile(q.answer).FindAllStringSubmatch(string(output), -1) {
		a.Origins = append(a.Origins, originsIn(match[1])...)
	}
	return a
}

// originsIn reads a list of addresses. As in Go's settings, a name with a dot stands for its https address.
func originsIn(list string) (origins []string) {
	for _, word := range regexp.MustCompile(`(\\n|[,|\s])+`).Split(list, -1) {
		if name, _, _ := strings.Cut(word, "+"); !strings.Contains(word, "://") && strings.Contains(name, ".") {
			word = "https://" + name
		}
		u, err := url.Parse(word)
		if err != nil {
			continue
		}
		if at, err := network.EndpointOf(u); err == nil {
			origins = append(origins, u.Scheme+"://"+at.String())
		}
	}
	return origins
}
