package ux

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/artifact"
	"drawbridge/internal/lifecycle/capture"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/sys/blob"
)

// maxPages makes 50 screenshots at five viewports.
const maxPages = 10

// A Preview is one set of pictures of a design.
type Preview struct {
	Revision     int               `json:"revision"`
	SourcePaths  []string          `json:"sourcePaths"`
	SourceHashes map[string]string `json:"sourceHashes"`
	URL          string            `json:"previewUrl"`
	Status       string            `json:"status" oneof:"ready revising approved cancelled"`
	Feedback     []ref.Feedback    `json:"feedback"`
	Screenshots  []Screenshot      `json:"screenshots"`
	CreatedAt    string            `json:"createdAt"`
	// DesignHash is of the design that was pictured. CocoFrame's previews have none.
	DesignHash string `json:"designHash,omitempty"`
}

// A Screenshot is one picture.
type Screenshot struct {
	ID           string   `json:"id"`
	StateID      string   `json:"stateId"`
	Viewport     Viewport `json:"viewport"`
	Theme        string   `json:"theme"`
	File         string   `json:"file" is:"path"`
	SourceHash   string   `json:"sourceHash"`
	ImageHash    string   `json:"imageHash"`
	ContractHash string   `json:"uxContractHash"`
	Description  string   `json:"description"`
}

// A Viewport is a window's size.
type Viewport struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// A Camera takes the pictures of the page at an address.
type Camera func(ctx context.Context, address string) ([]capture.Shot, error)

// LatestPreview is nil if there is none.
func (u *Contract) LatestPreview() *Preview {
	if len(u.Previews) == 0 {
		return nil
	}
	return &u.Previews[len(u.Previews)-1]
}

func (u *Contract) previewIsStale() bool {
	p := u.LatestPreview()
	return p.DesignHash != "" && p.DesignHash != u.designHash()
}

// Complete refuses a design that [Contract.Check] finds fault with.
func (u *Contract) Complete() error {
	if found := u.Check().Diagnostics; len(found) > 0 {
		return fault.New(fault.InvalidState, "%s is not complete: %s: %s",
			u.Feature.ID, found[0].Path, found[0].Message).Then("%s", u.Next())
	}
	return nil
}

// Capture adds a preview: of the pages at addresses, or else of a wireframe of each screen.
func (u *Contract) Capture(ctx context.Context, camera Camera, addresses []string) error {
	if err := u.Complete(); err != nil {
		return err
	}
	if len(addresses) > maxPages {
		return fault.New(fault.InvalidInput, "a preview has at most %d pages", maxPages).Then("give fewer addresses")
	}
	// Saving may fill in what the file left out, which must come before its hash is noted.
	if err := u.save(ctx); err != nil {
		return err
	}
	p := Preview{Revision: u.nextPreview(), Status: "ready", CreatedAt: artifact.Now(), DesignHash: u.designHash()}
	if last := u.LatestPreview(); last != nil {
		p.Feedback = slices.Clone(last.Feedback)
	}
	var pages []page
	for i, address := range addresses {
		pages = append(pages, page{id: fmt.Sprint("page-", i+1), stateID: u.Journeys[0].Steps[0].StateID, theme: "default", title: address, address: address})
	}
	if len(pages) == 0 {
		var stop func()
		var err error
		if pages, stop, err = u.serveWireframes(ctx); err != nil {
			return err
		}
		defer stop()
	}
	p.URL = pages[0].address
	var images [][]byte
	for _, page := range pages {
		pictures, err := camera(ctx, page.address)
		if err != nil {
			return err
		}
		for _, picture := range pictures {
			id := fmt.Sprintf("%s-%dx%d", page.id, picture.Width, picture.Height)
			if len(picture.PNG) > ref.MaxImage {
				return fault.New(fault.InvalidInput, "the picture %s is over the limit of 5 MiB", id).
					Then("preview a plainer page")
			}
			images = append(images, picture.PNG)
			p.Screenshots = append(p.Screenshots, Screenshot{
				id, page.stateID, Viewport(picture.Viewport), page.theme, u.visualsDir(p.Revision) + "/" + id + ".png",
				blob.Hash(page.html), blob.Hash(picture.PNG), p.DesignHash, page.title,
			})
		}
	}
	for i, s := range p.Screenshots {
		if err := artifact.WriteFile(u.Project, s.File, images[i]); err != nil {
			return err
		}
	}
	u.Previews = append(u.Previews, p)
	return u.record(ctx, previewReady, "preview", fmt.Sprintf("Preview %d has %d pictures.", p.Revision, len(images)))
}

// nextPreview counts those that a change of design discarded, whose folders remain.
func (u *Contract) nextPreview() int {
	n := 1
	for _, d := range u.Decisions {
		if d.Action == "preview" {
			n++
		}
	}
	if last := u.LatestPreview(); last != nil {
		return max(n, last.Revision+1)
	}
	return n
}

func (u *Contract) visualsDir(revision int) string {
	return fmt.Sprintf("%s/visuals/revision-%d", u.Dir(), revision)
}

// Revise sends the latest preview back with a message.
func (u *Contract) Revise(ctx context.Context, message string) error {
	p := u.LatestPreview()
	if p == nil || u.State != previewReady && u.State != revising {
		return u.refuse("given feedback")
	}
	message = strings.TrimSpace(message)
	if message == "" {
		return fault.New(fault.InvalidInput, "the feedback is empty").Then("say what should change")
	}
	p.Status, p.Feedback = revising, append(p.Feedback, ref.Feedback{Message: message, CreatedAt: artifact.Now()})
	return u.record(ctx, revising, "feedback", message)
}
