package ref

import (
	"context"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/sys/blob"
	"drawbridge/internal/workspace"
)

// MaxImage is the size of the largest picture.
const MaxImage = 5 << 20

// An Image is a picture to copy into a ref's folder.
type Image struct {
	Name string
	Data []byte
	Note string
}

// AddImages keeps copies of pictures, and voids the audit.
func (r *Ref) AddImages(ctx context.Context, images ...Image) error {
	for _, image := range images {
		ext := strings.ToLower(path.Ext(image.Name))
		if !slices.Contains([]string{".avif", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".webp"}, ext) ||
			len(image.Data) == 0 {
			return fault.New(fault.InvalidInput, "%s is not a picture", image.Name).
				Then("give a PNG, JPEG, GIF, WebP, AVIF or SVG file")
		}
		// The content is in the name, so that no picture replaces another.
		stem, _ := artifact.Slug(strings.TrimSuffix(image.Name, path.Ext(image.Name)))
		file := r.Dir() + "/references/" + strings.TrimPrefix(stem+"-"+blob.Hash(image.Data)[:8], "-") + ext
		if err := artifact.WriteFile(r.Project, file, image.Data); err != nil {
			return err
		}
		r.add(Reference{Kind: "image", Source: file, Note: image.Note})
	}
	return r.save(ctx)
}

// AddWebsite notes a page's address, and voids the audit.
func (r *Ref) AddWebsite(ctx context.Context, address, note string) error {
	if err := checkAddress(address); err != nil {
		return err
	}
	r.add(Reference{Kind: "website", Source: address, Note: note})
	return r.save(ctx)
}

func checkAddress(address string) error {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" ||
		u.Host == "" || u.User != nil {
		return fault.New(fault.InvalidInput, "that is not the address of a page").
			Then("start it with http:// or https://, and leave out any password")
	}
	return nil
}

// add keeps the requirements, as a start for the next audit.
func (r *Ref) add(reference Reference) {
	if !slices.ContainsFunc(r.References, func(had Reference) bool { return had.Source == reference.Source }) {
		reference.Note = strings.TrimSpace(reference.Note)
		reference.AddedAt = artifact.Now()
		r.References = append(r.References, reference)
		r.AuditedAt = ""
	}
}

// ReadImage returns a picture that is in the project.
func ReadImage(w *workspace.Workspace, file string) ([]byte, error) {
	p, err := w.Resolve(file)
	if err != nil {
		return nil, err
	}
	if info, err := w.Lstat(p); err != nil || !info.Mode().IsRegular() || info.Size() > MaxImage {
		return nil, fault.New(fault.InvalidState, "the picture %s is missing, or over the limit of 5 MiB", file).
			Then("restore it, or make it again")
	}
	f, err := w.Content(p)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxImage))
}
