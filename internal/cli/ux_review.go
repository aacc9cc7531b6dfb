package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/lifecycle/capture"
	"drawbridge/internal/lifecycle/ux"
)

func (a *front) uxPreview() *cobra.Command {
	var addresses []string
	cmd := a.uxCommand("preview FEATURE", "Take pictures of each screen's wireframe in Chromium, at five sizes", func(ctx context.Context, g *gate.Gate, u *ux.Contract, _ []string) error {
		if err := u.Complete(); err != nil {
			return err
		}
		config, err := g.Workspace.Home().Config()
		if err != nil {
			return err
		}
		browser, err := capture.Start(ctx, config.Browser)
		if err != nil {
			return err
		}
		defer browser.Close()
		if err = u.Capture(ctx, browser.Screenshots, addresses); err == nil && !a.json {
			for _, s := range u.LatestPreview().Screenshots {
				fmt.Println(s.File)
			}
		}
		return a.reportUX(u, err)
	})
	cmd.Flags().StringArrayVar(&addresses, "url", nil,
		"take the page at this `URL` in place of the wireframes; may be repeated")
	return cmd
}

func (a *front) uxApprove() *cobra.Command {
	var yes bool
	var role plan.Role
	cmd := a.uxCommand("approve FEATURE", "Read the contract, and approve it with its pictures", func(ctx context.Context, g *gate.Gate, u *ux.Contract, _ []string) error {
		if err := role.Check(); err != nil {
			return usageError{err}
		}
		text, err := u.Review()
		if err != nil {
			return err
		}
		return a.approveArtifact(ctx, g, yes, approvalRequest{subject: u.Subject(), state: u.Standing, text: text, record: func() error {
			return ux.Approve(ctx, g, u.Feature.ID, u.Hash, role, plan.ByCLI)
		}})
	})
	addYesFlag(cmd, &yes)
	addRoleFlag(cmd, &role)
	return cmd
}
