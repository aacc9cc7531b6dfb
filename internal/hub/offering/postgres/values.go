package postgres

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"drawbridge/internal/hub/offering/query"
)

// appendValue appends a value, given in the server's text form, as JSON.
func appendValue(dst []byte, types *pgtype.Map, oid uint32, text []byte) []byte {
	if text == nil {
		return append(dst, "null"...)
	}
	switch oid {
	case pgtype.BoolOID:
		return strconv.AppendBool(dst, string(text) == "t")
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID:
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return query.AppendInteger(dst, n)
		}
	case pgtype.Float4OID, pgtype.Float8OID, pgtype.JSONOID, pgtype.JSONBOID:
		if json.Valid(text) { // NaN and Infinity are not
			return append(dst, text...)
		}
	case pgtype.TimestampOID:
		text = bytes.Replace(text, []byte(" "), []byte("T"), 1)
	case pgtype.TimestamptzOID:
		for _, layout := range []string{"2006-01-02 15:04:05Z07", "2006-01-02 15:04:05Z07:00"} {
			if t, err := time.Parse(layout, string(text)); err == nil {
				return append(t.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
			}
		}
	case pgtype.BoxArrayOID: // the one array that commas do not separate
	default:
		if known, ok := types.TypeForOID(oid); ok {
			if codec, ok := known.Codec.(*pgtype.ArrayCodec); ok {
				var array pgtype.Array[pgtype.Text]
				if types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &array) == nil {
					return appendArray(dst, types, codec.ElementType.OID, array.Dims, array.Elements)
				}
			}
		}
	}
	return query.AppendString(dst, text)
}

func appendArray(
	dst []byte, types *pgtype.Map, oid uint32, dims []pgtype.ArrayDimension, elements []pgtype.Text,
) []byte {
	switch {
	case len(elements) == 0:
		return append(dst, "[]"...)
	case len(dims) == 0 && !elements[0].Valid:
		return append(dst, "null"...)
	case len(dims) == 0:
		return appendValue(dst, types, oid, []byte(elements[0].String))
	}
	dst = append(dst, '[')
	size := len(elements) / int(dims[0].Length)
	for i := range int(dims[0].Length) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendArray(dst, types, oid, dims[1:], elements[i*size:(i+1)*size])
	}
	return append(dst, ']')
}
