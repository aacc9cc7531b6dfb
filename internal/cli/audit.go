package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

func (a *front) audit() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", Short: "Print the log of plans, decisions, writes, refusals and contacts", Args: noArgs,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
			entries, broken := g.Audit(ctx)
			if a.json {
				return errors.Join(printJSON(append([]audit.Entry{}, entries...)), broken)
			}
			if len(entries) == 0 {
				if broken == nil {
					say("The audit log is empty.")
				}
				return broken
			}
			var rows [][]string
			for _, e := range entries {
				detail := strings.Fields(fmt.Sprint(e.Outcome, " ", e.Code, " ", e.Channel, " ", e.Role))
				if e.Subject != "" {
					detail = append([]string{e.Subject}, detail...)
				}
				for _, c := range e.Contacts {
					detail = append(detail, c.Brief())
				}
				rows = append(rows, []string{strconv.Itoa(e.Sequence), e.CreatedAt.Local().Format(time.DateTime), e.Type, clip.ID(e.PlanID), strings.Join(detail, ", ")})
			}
			return errors.Join(printTable("# TIME EVENT PLAN DETAIL", rows), broken)
		}),
	}
	cmd.AddCommand(&cobra.Command{
		Use: "verify", Short: "Check that no entry was changed, removed, reordered or cut off", Args: noArgs,
		RunE: a.onProject(func(ctx context.Context, g *gate.Gate, _ []string) error {
			entries, broken := g.Audit(ctx)
			if a.json {
				return errors.Join(printJSON(struct {
					OK       bool `json:"ok"`
					Verified int  `json:"verified"`
				}{broken == nil, len(entries)}), broken)
			}
			if broken == nil {
				fmt.Printf("The audit log is intact: %s verified.\n", human.Count(len(entries), "event"))
			}
			return broken
		}),
	})
	return cmd
}
