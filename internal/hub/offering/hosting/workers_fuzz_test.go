package hosting

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

func FuzzAWranglerFileFillsOnlyTheStringsOfAConfig(f *testing.F) {
	f.Add("compatibility_date = '\"), x = (\"'\n[vars]\n'é\\' = { a = [1.5, 2025-01-01] }\n", true)
	f.Add(`{"compatibility_flags": ["a\n"], /* c */ "vars": {"A": null,},}`, false)
	f.Add("vars.A = inf", true)
	literal := regexp.MustCompile(`(json = )?("[^"]*")`)
	frame := func(w wrangler) string { return literal.ReplaceAllString(string(w.config(nil, nil)), "$1") }
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		name := map[bool]string{false: "wrangler.jsonc", true: "wrangler.toml"}[isTOML]
		w, err := readWrangler(fstest.MapFS{name: {Data: []byte(text)}})
		if err != nil {
			return
		}
		harmless := wrangler{Flags: make([]string, len(w.Flags)), Vars: map[string]any{}}
		for i := range len(w.Vars) {
			harmless.Vars[strconv.Itoa(i)] = i
		}
		if frame(w) != frame(harmless) {
			t.Fatalf("the config has another shape:\n%s", w.config(nil, nil))
		}
		for _, match := range literal.FindAllStringSubmatch(string(w.config(nil, nil)), -1) {
			value, err := strconv.Unquote(match[2])
			if err != nil || strings.HasPrefix(match[0], "json") && !json.Valid([]byte(value)) {
				t.Errorf("workerd cannot read %s", match[0])
			}
		}
	})
}
