package policy

import (
	"errors"
	"io"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/secret"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// Screen takes out of a draft the changes that the rules refuse, and names them
// as left out. The rest get their warnings.
func (p *Policy) Screen(d *plan.Draft) error {
	var admitted plan.Changes
	for _, c := range d.Changes {
		warnings, err := p.screen(d, c)
		if refusal, ok := errors.AsType[*fault.Error](err); ok {
			d.LeftOut = append(d.LeftOut, plan.Note{Path: c.Path.String(), Message: refusal.Message})
			continue
		} else if err != nil {
			return err
		}
		admitted = append(admitted, c)
		d.Warnings = append(d.Warnings, warnings...)
	}
	d.Changes = admitted
	return nil
}

// screen applies the rules to one change. A [fault.Error] is a refusal.
func (p *Policy) screen(d *plan.Draft, c workspace.Change) ([]plan.Note, error) {
	if err := p.Allow(c.Path); err != nil {
		return nil, err
	}
	before, err := beginning(d.Content, c.Before)
	if err != nil {
		return nil, err
	}
	after, err := beginning(d.Content, c.After)
	if err != nil {
		return nil, err
	}
	if c.After.HasContent() && c.After.Hash != c.Before.Hash && !d.Origin.Kind.Restores() {
		if err := CheckSecrets(c.Path, before, after); err != nil {
			return nil, err
		}
		if err := checkRest(d.Content, c); err != nil {
			return nil, err
		}
	}
	return Warnings(c, before, after), nil
}

// CheckSecrets refuses new content that adds a secret to a file.
func CheckSecrets(path workspace.Path, before, after []byte) error {
	found := secret.Introduced(path.String(), before, after)
	if len(found) == 0 {
		return nil
	}
	return fault.New(fault.Sensitive, "line %d of %s holds a secret (%s)", found[0].Line, path, found[0].Rule).
		Then("read it from the environment, or write a placeholder")
}

// beginning reads as much of a file as can be shown, if its content is known.
func beginning(content blob.Set, s workspace.State) ([]byte, error) {
	if content[s.Hash] == nil {
		return nil, nil
	}
	r, err := content.Open(s.Hash)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text := make([]byte, min(s.Size, plan.MaxShownSize))
	_, err = io.ReadFull(r, text)
	return text, err
}

// checkRest looks for secrets past the beginning of a huge file. Its pieces
// overlap, so that no key is cut in two.
func checkRest(content blob.Set, c workspace.Change) error {
	const overlap = 16 << 10
	if c.After.Size <= plan.MaxShownSize {
		return nil
	}
	r, err := content.Open(c.After.Hash)
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err := io.CopyN(io.Discard, r, plan.MaxShownSize-overlap); err != nil {
		return err
	}
	piece, kept := make([]byte, plan.MaxShownSize), 0
	for {
		n, err := io.ReadFull(r, piece[kept:])
		if CheckSecrets(c.Path, nil, piece[:kept+n]) != nil {
			return fault.New(fault.Sensitive, "%s holds a secret", c.Path)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		kept = copy(piece, piece[len(piece)-overlap:])
	}
}
