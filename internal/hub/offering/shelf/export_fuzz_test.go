package shelf

import (
	"errors"
	"strings"
	"testing"

	"drawbridge/internal/hub/offering"
	"drawbridge/internal/hub/store"
	"drawbridge/internal/testkit"
)

func FuzzWhatIsImportedSurvivesAnExportUnlessThatIsCut(f *testing.F) {
	f.Add(`{"version":1} {"item":{"key":"é\u0000","content":"/w=="}} {"item":{"key":"","content":""}} {"end":true}`)
	f.Add(`{"version":1,"item":{"key":"a","content":"AA==","expires":9000000000000},"end":true}`)
	db, err := store.Open(f.Context(), store.Config{Dir: f.TempDir()})
	testkit.Must(f, err)
	defer db.Close()
	s := New(db, "notes", 1<<20)
	f.Fuzz(func(t *testing.T, text string) {
		copyOf := func(export string) (string, error) {
			ctx, res := t.Context(), offering.Resource{Tenant: "a"}
			testkit.Must(t, errors.Join(s.Remove(ctx, res), s.Provision(ctx, res)))
			var again strings.Builder
			err := s.Import(ctx, res, strings.NewReader(export))
			testkit.Must(t, s.Export(ctx, res, &again))
			return again.String(), err
		}
		export, err := copyOf(text)
		if err != nil {
			return
		}
		if again, err := copyOf(export); err != nil || again != export {
			t.Errorf("%q comes back as %q: %v", export, again, err)
		}
		cut := export[:len(text)%(len(export)-1)]
		if _, err := copyOf(cut); err == nil {
			t.Errorf("%q passes for a whole export", cut)
		}
	})
}
