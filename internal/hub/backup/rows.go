package backup

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"drawbridge/internal/hub/store"
)

// Tables are the store's tables that a backup holds, each after those that it
// refers to. A test holds the list to the schema.
var Tables = []string{
	"hub_settings", "tenants", "resources", "usage_counts", "claims", "feedback", "baselines", "promotions",
	"accounts", "sessions", "oauth_clients", "oauth_grants", "oauth_tokens", "guest_tenants", "spending",
}

// Unsaved are the store's other tables. Shelves are saved as their resources' exports.
var Unsaved = []string{"rate_limits", "goose_db_version", "shelves", "shelf_items"}

func schemaOf(ctx context.Context, q store.Querier) (schema int, err error) {
	err = q.QueryRowContext(ctx, `SELECT MAX(version_id) FROM goose_db_version`).Scan(&schema)
	return schema, err
}

// writeRows writes a JSON array a line: the columns' names, then each row.
func writeRows(ctx context.Context, tx *sql.Tx, table string, w io.Writer) error {
	rows, err := tx.QueryContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	out := json.NewEncoder(w)
	if err := out.Encode(columns); err != nil {
		return err
	}
	values, fields := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		fields[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		if err := out.Encode(values); err != nil {
			return err
		}
	}
	return rows.Err()
}

func readRows(ctx context.Context, tx *sql.Tx, table string, r io.Reader) error {
	in := json.NewDecoder(r)
	in.UseNumber()
	var columns, marks []string
	if err := in.Decode(&columns); err != nil {
		return err
	}
	if !slices.Contains(Tables, table) {
		return errors.New("a hub has no such table")
	}
	for i, column := range columns {
		columns[i], marks = `"`+strings.ReplaceAll(column, `"`, `""`)+`"`, append(marks, fmt.Sprint("$", i+1))
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM `+table); err != nil { // what a new store starts with
		return err
	}
	insert, err := tx.PrepareContext(ctx,
		fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, table, strings.Join(columns, ","), strings.Join(marks, ",")))
	if err != nil {
		return err
	}
	defer insert.Close()
	for in.More() {
		var values []any
		if err := in.Decode(&values); err != nil {
			return err
		}
		for i, value := range values {
			switch value := value.(type) {
			case json.Number:
				if values[i], err = value.Int64(); err != nil {
					return err
				}
			case string:
				values[i] = strings.ReplaceAll(value, "\x00", "\uFFFD") // which SQLite stores, and PostgreSQL refuses
			}
		}
		if _, err := insert.ExecContext(ctx, values...); err != nil {
			return err
		}
	}
	return nil
}
