package review

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"drawbridge/internal/gate"
	"drawbridge/internal/gate/audit"
	"drawbridge/internal/gate/plan"
	"drawbridge/internal/testkit"
)

func TestTheHistoryIsPagedNewestFirst(t *testing.T) {
	s := newSite(t, map[string]string{"a.txt": "one\n"})
	for i := range rowsPerPage + 2 {
		testkit.Must(t, s.gate.Log(t.Context(), audit.Event{Type: audit.ArtifactApproved, Subject: fmt.Sprintf("spec n%d.", i+1)}))
	}
	first := s.pageHas("history", "The log verifies", "52 events", "spec n52.", "spec n3.", "?from=2")
	if strings.Index(first, "n52.") > strings.Index(first, "n51.") || strings.Contains(first, "n2.") {
		t.Errorf("the first page is:\n%s", first)
	}
	if last := s.pageHas("history?from=2", "spec n2.", "spec n1.", "?from=52"); strings.Contains(last, "n3.") || strings.Contains(last, ">Older<") {
		t.Errorf("the last page is:\n%s", last)
	}
}

func TestATamperedLogIsShownAsNotVerifying(t *testing.T) {
	s := newSite(t, map[string]string{"a.txt": "one\n"})
	p := s.propose("Count to two", "a.txt", "two\n")
	_, err := s.gate.Decide(t.Context(), p.ID, gate.Verdict{Choice: plan.Deny, Role: plan.Developer, Channel: plan.ByPage})
	testkit.Must(t, err)
	s.pageHas("history", "The log verifies", ">denied<", s.url("plans", p.ID))
	ctx := s.browse("history")
	s.looksRight(ctx, "history")

	name := s.gate.Workspace.StatePath("records", audit.FileName)
	log, err := os.ReadFile(name)
	testkit.Must(t, err)
	testkit.WriteFile(t, name, strings.Replace(string(log), `"deny"`, `"approve"`, 1))
	testkit.Must(t, chromedp.Do(ctx, chromedp.Reload()))
	s.holds(ctx, `/does not verify[^]*audit.jsonl:2[^]*Count to two/.test(document.body.innerText) && !/log verifies|approved/.test(document.body.innerText)`)
	s.looksRight(ctx, "history-tampered")
}
