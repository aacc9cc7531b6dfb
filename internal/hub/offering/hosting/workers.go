package hosting

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"drawbridge/internal/hub/offering/runner"
	"drawbridge/internal/text/textfile"
)

var workers = Kind{
	Name: "cloudflare-workers", label: "--worker", Program: runner.Workerd, plan: planWorker,
	Install: "run `npm install --global workerd`",
	summary: "A worker of your own, on Cloudflare's runtime, workerd.",
	about: `The worker is worker.js or index.js, or the main of a wrangler.json, wrangler.jsonc or wrangler.toml.
Of that file, the compatibility date and flags and the vars count too. A worker can import the upload's other modules.
For TypeScript or npm packages, bundle it first. Variables arrive in env.
There are no other bindings, and no cron triggers.

~~~sh
echo 'export default { fetch: (request, env) => new Response("Hello") }' > worker.js
curl -sS -H "Authorization: Bearer $MANAGEMENT_KEY" "API/deploy?wait=ready" -F 'files=@worker.js;filename=worker.js'
~~~`,
}

// wrangler has the settings that count, of the file of that name.
type wrangler struct {
	Main  string         `json:"main"                toml:"main"`
	Date  string         `json:"compatibility_date"  toml:"compatibility_date"`
	Flags []string       `json:"compatibility_flags" toml:"compatibility_flags"`
	Vars  map[string]any `json:"vars"                toml:"vars"`
}

func readWrangler(files fs.FS) (w wrangler, err error) {
	for _, name := range []string{"wrangler.json", "wrangler.jsonc", "wrangler.toml"} {
		text, missing := fs.ReadFile(files, name)
		if missing != nil {
			continue
		}
		text = textfile.Decode(text)
		if path.Ext(name) == ".toml" {
			err = toml.Unmarshal(text, &w)
		} else if text, err = hujson.Standardize(append(text, '\n')); err == nil {
			err = json.Unmarshal(text, &w)
		}
		if err == nil {
			_, err = json.Marshal(w.Vars) // workerd takes them as JSON, which lacks TOML's inf and nan
		}
		if err != nil {
			return w, unfit("%s cannot be read: %v", name, err)
		}
		break
	}
	return w, nil
}

// moduleTypes are workerd's, by extension.
var moduleTypes = map[string]string{
	".js": "esModule", ".mjs": "esModule", ".cjs": "commonJsModule", ".json": "json", ".wasm": "wasm",
	".txt": "text", ".html": "text", ".sql": "text",
}

func planWorker(files fs.FS, workerd runner.Program) (recipe, error) {
	w, err := readWrangler(files)
	if err != nil {
		return recipe{}, err
	}
	for _, name := range []string{"worker.js", "index.js", "src/index.js"} {
		if w.Main == "" && has(files, name) {
			w.Main = name
		}
	}
	w.Main = path.Clean(w.Main)
	switch {
	case !has(files, w.Main):
		return recipe{}, unfit("the upload has no worker.js or index.js, and no wrangler file whose main is in it")
	case moduleTypes[path.Ext(w.Main)] != "esModule":
		return recipe{}, unfit("%.100q is not JavaScript; bundle it first, "+
			"as `wrangler deploy --dry-run --outdir dist` does, and deploy that folder", w.Main)
	}
	modules := []string{w.Main} // workerd takes the first for the worker
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != w.Main && moduleTypes[path.Ext(name)] != "" {
			modules = append(modules, name)
		}
		return err
	})
	return recipe{start: func(folder string, variables []string) ([]string, error) {
		// The last worker could have left a link there.
		root, err := os.OpenRoot(folder)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		const file = ".workerd.capnp"
		if err := root.RemoveAll(file); err != nil {
			return nil, err
		}
		err = root.WriteFile(file, w.config(modules, variables), 0o600)
		return []string{workerd.Path, "serve", "--verbose", file}, err
	}}, err
}

// quote writes a string for Cap'n Proto, whose escapes are those of C.
func quote(text string) string {
	var quoted strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return `"` + quoted.String() + `"`
}

// config lets the worker connect anywhere, since the guard judges that. The variables' values stay out of it.
func (w wrangler) config(modules, variables []string) []byte {
	var listed, bindings, flags []string
	for _, name := range modules {
		listed = append(listed, fmt.Sprintf("(name = %s, %s = embed %[1]s)", quote(name), moduleTypes[path.Ext(name)]))
	}
	for name, value := range w.Vars {
		text, _ := json.Marshal(value) // readWrangler has tried that
		if !slices.Contains(variables, name) {
			bindings = append(bindings, fmt.Sprintf("(name = %s, json = %s)", quote(name), quote(string(text))))
		}
	}
	for _, name := range variables {
		bindings = append(bindings, fmt.Sprintf("(name = %s, fromEnvironment = %[1]s)", quote(name)))
	}
	for _, flag := range w.Flags {
		flags = append(flags, quote(flag))
	}
	return fmt.Appendf(nil, `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "main", worker = (modules = [%s], bindings = [%s], compatibilityDate = %s, compatibilityFlags = [%s])),
    (name = "internet", network = (allow = ["0.0.0.0/0", "::/0"], tlsOptions = (trustBrowserCas = true))),
  ],
  sockets = [(name = "http", address = "127.0.0.1:%d", service = "main",
    http = (forwardedProtoHeader = "X-Forwarded-Proto"))],
);
`, strings.Join(listed, ", "), strings.Join(bindings, ", "), quote(cmp.Or(w.Date, "2025-01-01")),
		strings.Join(flags, ", "), runner.Port)
}
