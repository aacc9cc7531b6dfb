package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"drawbridge/internal/fault"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/textfile"
)

// collect reads what every package holds: the skills, the licence, and either
// the listed files or all that the plugin may need.
func (p *plugin) collect(root *os.Root) error {
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return err
	}
	var names, spare, tests []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "skills" || matches(`(?i)(licen[cs]e|copying|notice).*`, name):
			names = append(names, name)
		case p.settings.Files != nil || name[0] == '.':
		case matches(`tests?`, name):
			tests = append(tests, name)
		case matches(forDevelopment, name):
			spare = append(spare, name)
		default:
			names = append(names, name)
		}
	}
	for _, name := range p.settings.Files {
		name = path.Clean(name)
		if _, err := root.Stat(name); err != nil || checkPath(name) != nil || isReserved(name) {
			return invalid("%s: files lists %q, which is missing, generated or outside the plugin's folder",
				settingsFile, name)
		}
		names = append(names, name)
	}
	var c census
	take := func(name string) error {
		if err := p.take(root, name, &c); err != nil {
			return invalid("cannot pack %s: %w", name, err).
				Then("mend it, or choose what to pack with \"files\" in %s", settingsFile)
		}
		return nil
	}
	for _, name := range names {
		if err := take(name); err != nil {
			return err
		}
	}
	spare, err = p.takeNeeded(root, spare, take)
	p.notPacked = slices.Concat(spare, tests)
	return err
}

// isReserved reports whether a path is pack's own input or output, or litter.
func isReserved(name string) bool {
	return slices.Contains([]string{pluginFile, serversFile, settingsFile, claudeMarketplace}, name) ||
		paths.Holds(artifactsDir, name) ||
		slices.Contains([]string{".git", ".DS_Store", "Thumbs.db", "__pycache__"}, path.Base(name)) ||
		slices.ContainsFunc(surfaces, func(s surface) bool { return s.marker != "" && paths.Holds(s.dir(), name) })
}

// take copies what a link leads to. The root refuses one that leads outside,
// and ends a loop of them.
func (p *plugin) take(root *os.Root, name string, c *census) error {
	if _, taken := p.content[name]; taken || isReserved(name) || p.isAdaptation(name) {
		return nil
	}
	info, err := root.Stat(name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s cannot be followed inside the plugin's folder: %w", name, pathErr.Err)
	} else if err != nil {
		return err
	}
	switch {
	case info.IsDir():
		entries, err := fs.ReadDir(root.FS(), name)
		for i := 0; i < len(entries) && err == nil; i++ {
			err = p.take(root, name+"/"+entries[i].Name(), c)
		}
		return err
	case name == "skills":
		return errors.New("it must be a folder")
	case path.Dir(name) == "skills" && !slices.Contains(p.settings.Files, name):
		return nil // part of no skill
	}
	if err := c.admit(name, info.Size(), false); err != nil {
		return err
	}
	data, err := readFile(root, name, maxFile)
	p.content[name] = file{data: data, runs: info.Mode()&0o100 != 0}
	return err
}

func (p *plugin) findSecrets() (problems []error) {
	for _, name := range p.portable.paths() {
		problems = append(problems, secretsIn(name, p.portable[name].data)...)
	}
	for _, name := range p.content.paths() {
		if !p.excused(name) {
			for _, problem := range secretsIn(name, p.content[name].data) {
				problems = append(problems, fault.From(problem).
					Then("take it out; or, in %s, choose other \"files\" or list a false alarm under \"not_secrets\"",
						settingsFile))
			}
		}
	}
	return problems
}

// excused reports whether pack.json says that a file holds no real secret.
func (p *plugin) excused(name string) bool {
	holds := func(dir string) bool { return paths.Holds(path.Clean(dir), name) }
	return slices.ContainsFunc(p.settings.NotSecrets, holds)
}

// secretsIn reports the first secret of a file, without its value.
func secretsIn(name string, data []byte) []error {
	if secret.IsCredentialFile(name) {
		return []error{fault.New(fault.Sensitive, "%s is a file for credentials, and packages carry none", name)}
	}
	if found := secret.Introduced(name, nil, textfile.Decode(data)); len(found) > 0 {
		return []error{fault.New(fault.Sensitive, "%s, line %d, holds a secret (%s)", name, found[0].Line, found[0].Rule).Then("take it out")}
	}
	return nil
}
