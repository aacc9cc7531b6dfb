package ux

import (
	"context"
	"fmt"
	"path"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/sys/blob"
)

// An Approval is the file's own record of one, for teammates and for CocoFrame.
type Approval struct {
	Revision     int    `json:"revision"`
	Role         string `json:"reviewerRole" oneof:"application-developer framework-maintainer"`
	ContractHash string `json:"contractHash"`
	PreviewHash  string `json:"previewHash"`
	ApprovedAt   string `json:"approvedAt"`
}

// A Handoff names the reference that was made of the approved pictures.
type Handoff struct {
	RefID       string            `json:"refId" is:"slug"`
	RefFile     string            `json:"refFile" is:"path"`
	Screenshots []string          `json:"screenshotFiles" is:"path"`
	Hashes      map[string]string `json:"hashes"`
	Status      string            `json:"status" oneof:"completed"`
	CreatedAt   string            `json:"createdAt"`
}

// pictures returns those of the latest preview, if the contract can be approved with them.
func (u *Contract) pictures() (images []ref.Image, err error) {
	if err := u.Complete(); err != nil {
		return nil, err
	}
	if !u.marked() && u.State != previewReady {
		return nil, u.refuse(approved)
	}
	p, again := u.LatestPreview(), "run `drawbridge ux preview "+u.Feature.ID+"` again"
	if u.previewIsStale() || len(p.Screenshots) == 0 || p.Status != "ready" && p.Status != approved {
		return nil, fault.New(fault.Conflict, "the latest preview of %s does not show it as it is now", u.Feature.ID).
			Then("%s", again)
	}
	for _, s := range p.Screenshots {
		data, err := ref.ReadImage(u.Project, s.File)
		if err != nil || blob.Hash(data) != s.ImageHash {
			return nil, fault.New(fault.Conflict, "%s is gone, or is not the picture that was taken", s.File).
				Then("%s", again)
		}
		images = append(images, ref.Image{Name: path.Base(s.File), Data: data, Note: s.Description})
	}
	return images, nil
}

// Review is what the person must see to approve. It fails if the contract cannot be approved yet.
func (u *Contract) Review() (string, error) {
	_, err := u.pictures()
	return u.Markdown(), err
}

// Approve records that the person saw the [Contract.Review] of shownHash and agreed.
func Approve(ctx context.Context, g *gate.Gate, id, shownHash string, role plan.Role, channel plan.Channel) error {
	u, err := Open(g.Workspace, id)
	if err != nil {
		return err
	}
	if u.Hash != shownHash {
		return artifact.ChangedSinceShown(u.File())
	}
	images, err := u.pictures()
	if err != nil {
		return err
	}
	// A contract that is only being confirmed stays as its author wrote it.
	if !u.marked() {
		if err := u.mark(ctx, images, role); err != nil {
			return err
		}
	}
	return artifact.Approve(ctx, g, u.Subject(), channel)
}

func (u *Contract) mark(ctx context.Context, images []ref.Image, role plan.Role) error {
	p := u.LatestPreview()
	for i, image := range images {
		// CocoFrame keeps a preview's pictures in a folder that is not committed.
		if file := u.visualsDir(p.Revision) + "/" + image.Name; file != p.Screenshots[i].File {
			if err := artifact.WriteFile(u.Project, file, image.Data); err != nil {
				return err
			}
			p.Screenshots[i].File = file
		}
	}
	preview, err := u.previewHash()
	if err != nil {
		return err
	}
	p.Status, u.Approval = approved, &Approval{p.Revision, string(role), u.designHash(), preview, artifact.Now()}
	return u.record(ctx, approved, "approve", fmt.Sprintf("Preview %d was approved.", p.Revision))
}

// HandOff adds the approved pictures to the ref of the same name, which it creates if need be.
func (u *Contract) HandOff(ctx context.Context) error {
	if !u.Approved() {
		return fault.New(fault.ApprovalRequired, "the %s %s", u.Subject(), u.Standing.Explain()).Then("%s", u.Next())
	}
	images, err := u.pictures()
	if err != nil {
		return err
	}
	r, err := ref.Load(u.Project, u.Feature.ID)
	if r == nil && err == nil {
		r, err = ref.New(u.Project, u.Feature.ID, u.Feature.Title)
	}
	if err != nil {
		return err
	}
	if err := r.AddImages(ctx, images...); err != nil {
		return err
	}
	u.Handoff = &Handoff{RefID: r.Name, RefFile: r.File(), Hashes: map[string]string{}, Status: "completed", CreatedAt: artifact.Now()}
	for _, s := range u.LatestPreview().Screenshots {
		u.Handoff.Screenshots, u.Handoff.Hashes[s.File] = append(u.Handoff.Screenshots, s.File), s.ImageHash
	}
	return u.record(ctx, handedOff, "handoff", "The pictures went to "+r.File()+".")
}
