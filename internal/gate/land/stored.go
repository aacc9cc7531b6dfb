package land

import (
	"bytes"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/sys/git"
	"drawbridge/internal/workspace"
)

// list returns the work's files among those that ls-tree or ls-files lists.
func (b *builder) list(args ...string) (versions, error) {
	output, err := b.repo.Output(b.ctx, nil, args...)
	if err != nil {
		return nil, err
	}
	found, ids := versions{}, map[string]string{}
	for record := range git.Records(output) {
		info, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(strings.Replace(info, " blob ", " ", 1))
		var mode workspace.Mode
		if b.names[name] && mode.UnmarshalText([]byte(fields[0])) == nil && (workspace.State{Mode: mode}).HasContent() {
			found[name] = workspace.State{Mode: mode}
			ids[name] = fields[1]
		}
	}
	states, err := b.describe(slices.Collect(maps.Values(ids)))
	for name, id := range ids {
		found[name] = workspace.State{Hash: states[id].Hash, Size: states[id].Size, Mode: found[name].Mode}
	}
	return found, err
}

// describe hashes git's objects, and makes them part of the content.
func (b *builder) describe(ids []string) (map[string]workspace.State, error) {
	states := map[string]workspace.State{}
	return states, b.repo.Objects(b.ctx, ids, func(id string, content io.Reader) error {
		hash, size, err := blob.HashOf(content)
		states[id] = workspace.State{Hash: hash, Size: size}
		b.ids[hash] = id
		if b.Content[hash] != nil {
			return err
		}
		b.Content[hash] = func() (io.ReadCloser, error) {
			text, err := b.repo.Output(b.ctx, nil, "cat-file", "blob", id)
			return io.NopCloser(bytes.NewReader(text)), err
		}
		return err
	})
}

// asStored returns the changes that git would commit, with their files as it would store them.
func (b *builder) asStored() (changes plan.Changes, err error) {
	ignored, converted := b.classify(strings.Join(slices.Collect(maps.Keys(b.names)), "\x00") + "\x00")
	committed := b.Commits.Net()
	for _, c := range b.Changes {
		name := b.name(c.Path)
		_, inCommits := committed[c.Path]
		private := ignored[name] || b.Project.IsCredential(c.Path.String())
		if private && !inCommits && b.start.of(name) == workspace.Absent {
			continue
		}
		if b.Content[c.Before.Hash] == nil && c.Before.HasContent() {
			maps.Copy(b.Content, b.Project.AsBlob(c.Path, c.Before.Hash))
		}
		// Git leaves CRLF alone in a file that it stores with CRLF.
		keepsCRLF := c.Before.Hash == b.start.of(name).Hash && b.hasCRLF(c.Before)
		for _, state := range []*workspace.State{&c.Before, &c.After} {
			if state.IsFile() && (converted[name] || !keepsCRLF && b.hasCRLF(*state)) {
				if *state, err = b.convert(name, *state); err != nil {
					return nil, err
				}
			}
			*state = state.InGit()
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// checkFilters refuses work that puts files under a new git filter, such as LFS or git-crypt.
// Files are stored by the attributes that the project has now, so they would miss that filter.
func (w Work) checkFilters() error {
	var filtering []string
	for _, c := range w.Changes {
		if path.Base(c.Path.String()) == ".gitattributes" && w.addsFilter(c) {
			filtering = append(filtering, c.Path.String())
		}
	}
	if len(filtering) == 0 || len(filtering) == len(w.Changes) {
		return nil
	}
	return fault.New(fault.Conflict, "%s adds a git filter, which the plan's other files would miss", filtering[0]).
		Then("first approve it alone, with `--commit --targets %s`, and then the rest", strings.Join(filtering, ","))
}

// addsFilter reports whether a change gives an attributes file a filter that the project's does not have yet.
func (w Work) addsFilter(c workspace.Change) bool {
	var now []byte
	if file, err := w.Project.Content(c.Path); err == nil {
		defer file.Close()
		now, _ = io.ReadAll(file)
	}
	planned, _ := blob.Read(w.Content, c.After.Hash)
	for line := range bytes.Lines(planned) {
		if bytes.Contains(line, []byte("filter=")) && !bytes.Contains(now, bytes.TrimSpace(line)) {
			return true
		}
	}
	return false
}

// classify says which files git ignores, and which it converts in more than their line ends.
func (b *builder) classify(names string) (ignored, converted map[string]bool) {
	ignored, converted = map[string]bool{}, map[string]bool{}
	output, _ := b.repo.Output(b.ctx, strings.NewReader(names),
		"check-ignore", "--no-index", "-z", "--stdin") // fails if none is
	for name := range git.Records(output) {
		ignored[name] = true
	}
	output, _ = b.repo.Output(b.ctx, strings.NewReader(names),
		"check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding")
	for answer := range slices.Chunk(strings.Split(string(output), "\x00"), 3) {
		if len(answer) == 3 && answer[2] != "unspecified" && answer[2] != "unset" {
			converted[answer[0]] = true
		}
	}
	return ignored, converted
}

func (b *builder) hasCRLF(s workspace.State) bool {
	if s.Size > plan.MaxShownSize {
		return true // git can tell
	}
	text, _ := blob.Read(b.Content, s.Hash)
	return bytes.Contains(text, []byte("\r\n"))
}

// convert has git store a file, through the project's filters as they are before the write.
func (b *builder) convert(name string, s workspace.State) (workspace.State, error) {
	content, err := b.Content.Open(s.Hash)
	if err != nil {
		return s, err
	}
	defer content.Close()
	id, err := b.repo.Word(b.ctx, content, "hash-object", "-w", "--stdin", "--path="+name)
	if err != nil {
		return s, err
	}
	states, err := b.describe([]string{id})
	return workspace.State{Hash: states[id].Hash, Size: states[id].Size, Mode: s.Mode}, err
}
