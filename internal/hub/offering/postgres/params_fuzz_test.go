package postgres

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"drawbridge/internal/testkit"
)

func FuzzAnArrayLiteralReadsBackInTheDriver(f *testing.F) {
	f.Add([]byte(`["a,b", null, "NULL", "\"}\\", " é ", ""]`))
	types := pgtype.NewMap()
	f.Fuzz(func(t *testing.T, array []byte) {
		var want, got []*string
		if json.Unmarshal(array, &want) != nil || len(want) == 0 {
			return
		}
		literal := appendArrayLiteral(nil, array, 1)
		testkit.Must(t, types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, literal, &got))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s is sent as %s", array, literal)
		}
	})
}
