package pack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/git"
)

func (p *plugin) releaseDir() string { return artifactsDir + "/v" + p.Version }

// release renders the archives and the manifest of the plugin's version. A
// commit stamps the manifest; without one, it keeps the stamp that it has.
func (p *plugin) release(ctx context.Context, root *os.Root, trees map[string]tree, commit string) (tree, error) {
	dir := p.releaseDir()
	old, err := readManifest(root, dir+"/"+manifestFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	m := manifest{SchemaVersion: 1, Package: p.Name, Version: p.Version, Source: source{Repository: p.Repository, Commit: old.Source.Commit}}
	if commit != "" {
		m.Source.Commit = commit
	}
	m.Source.BaseURL = p.baseURL(m.Source.Commit)
	files := tree{}
	for _, s := range surfaces {
		a := archive{Client: s.client, Name: fmt.Sprintf("%s-%s-%s.tar.gz", p.Name, s.client, p.Version), Files: trees[s.client].entries()}
		// Another release of Go may compress differently, so an archive with
		// the right content stays as it is.
		data, _ := readFile(root, dir+"/"+a.Name, maxStream)
		if held, err := readArchive(data); err != nil || !slices.Equal(held, a.Files) {
			if data, err = writeArchive(trees[s.client]); err != nil {
				return nil, err
			}
		}
		a.Size, a.SHA256, a.TreeSHA256 = int64(len(data)), blob.Hash(data), treeDigest(a.Files)
		if m.Source.BaseURL != "" {
			a.URL = m.Source.BaseURL + "/" + a.Name
		}
		m.Packages, files[a.Name] = append(m.Packages, a), file{data: data}
	}
	files[manifestFile] = jsonFile(m)

	same := slices.EqualFunc(old.Packages, m.Packages, func(a, b archive) bool { return a.SHA256 == b.SHA256 })
	switch later := p.laterRelease(root); {
	case later != "" && old.Packages != nil && (!same || old.Source != m.Source):
		return nil, fault.New(fault.Conflict, "%s would change, and it is older than %s", dir, later).
			Then("raise the version in %s", pluginFile)
	case old.Source.Commit != "" && !same:
		return nil, fault.New(fault.Conflict, "%s is stale, but it is stamped with a commit and cannot change", dir).
			Then("raise the version in %s; or, if this one was never published, delete that folder", pluginFile)
	case commit != "":
		return files, p.checkCommitted(ctx, root.Name(), commit, m.Packages)
	}
	return files, nil
}

// checkCommitted refuses a stamp that would send installers to the wrong bytes.
func (p *plugin) checkCommitted(ctx context.Context, dir, commit string, archives []archive) error {
	for _, a := range archives {
		name := p.releaseDir() + "/" + a.Name
		if data, err := git.Output(ctx, dir, "cat-file", "blob", commit+":./"+name); err != nil ||
			blob.Hash(data) != a.SHA256 {
			if !knowsCommit(ctx, dir, commit) {
				p.warn("git does not know SOURCE_COMMIT here, so nothing shows that it holds the archives")
				break
			}
			return fault.New(fault.Conflict, "SOURCE_COMMIT does not hold this build's %s", name).
				Then("build without it, commit the archives, then stamp with that commit")
		}
	}
	return nil
}

func knowsCommit(ctx context.Context, dir, commit string) bool {
	_, err := git.Output(ctx, dir, "cat-file", "-e", commit)
	return err == nil
}

// baseURL is where a commit's archives can be downloaded, if that is known.
func (p *plugin) baseURL(commit string) string {
	if commit == "" {
		return ""
	}
	base := p.settings.BaseURL
	if base == "" {
		repository, ok := strings.CutPrefix(strings.TrimPrefix(p.Repository, "git+"), "https://github.com/")
		repository = strings.TrimSuffix(strings.TrimSuffix(repository, "/"), ".git")
		if !ok || !matches(`[\w.-]+/[\w.-]+`, repository) {
			p.warn("the manifest has no download addresses, as %s names no GitHub repository; set \"base_url\" in %s",
				pluginFile, settingsFile)
			return ""
		}
		base = "https://raw.githubusercontent.com/" + repository + "/{commit}"
	}
	return strings.TrimSuffix(strings.ReplaceAll(base, "{commit}", commit), "/") + "/" + p.releaseDir()
}

func (p *plugin) laterRelease(root *os.Root) string {
	for _, name := range manifestsIn(root) {
		if version := strings.Split(name, "/")[1]; semver.IsValid("v"+p.Version) &&
			semver.Compare(version, "v"+p.Version) > 0 {
			return version
		}
	}
	return ""
}
