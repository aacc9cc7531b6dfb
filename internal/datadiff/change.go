package datadiff

import (
	"fmt"
	"slices"
	"strings"

	"drawbridge/internal/text/clip"
	"drawbridge/internal/text/human"
)

// A Change is what happened to the data of one resource.
type Change struct {
	Resource string `json:"resource"`
	Unit     string `json:"unit"`
	// SchemaDiff is a unified diff, with secrets redacted. SchemaCut says that its end is missing.
	SchemaDiff string `json:"schema_diff"`
	SchemaCut  bool   `json:"schema_diff_truncated,omitempty"`
	// Tables are those whose rows or columns differ. Keys and files count as one table.
	Tables        []Table `json:"tables"`
	TablesLeftOut int     `json:"tables_left_out,omitempty"`
	// Internal counts the differences in what the database keeps for itself.
	Internal int `json:"internal_changes,omitempty"`
	// State is the hash of the data afterwards, which binds a promotion to what was reviewed.
	State string `json:"state"`
}

// A Table counts what happened to one table's rows.
type Table struct {
	Name           string   `json:"name"`
	RowsBefore     int      `json:"rows_before"`
	RowsAfter      int      `json:"rows_after"`
	Added          int      `json:"added"`
	Removed        int      `json:"removed"`
	Changed        int      `json:"changed"`
	Created        bool     `json:"created,omitempty"`
	Dropped        bool     `json:"dropped,omitempty"`
	DroppedColumns []string `json:"dropped_columns,omitempty"`
}

// Summary is as in "3 added, 1 changed".
func (t Table) Summary() string {
	var parts []string
	note := func(happened bool, words ...any) {
		if happened {
			parts = append(parts, fmt.Sprint(words...))
		}
	}
	note(t.Created, "new table")
	note(t.Dropped, "table dropped")
	note(t.Added > 0, t.Added, " added")
	note(t.Removed > 0, t.Removed, " removed")
	note(t.Changed > 0, t.Changed, " changed")
	note(parts == nil, "only its columns differ")
	return strings.Join(parts, ", ")
}

// Remarks say what the tables and the schema's diff do not show.
func (c Change) Remarks() (remarks []string) {
	if c.Internal > 0 {
		remarks = append(remarks, human.Count(c.Internal, "change")+" to sequences, large objects or search indexes.")
	}
	if c.SchemaCut {
		remarks = append(remarks, "The schema's diff is too long, and its end is left out.")
	}
	return remarks
}

// Changes has one for each resource that differs, in the order of their names.
type Changes []Change

// Resources names them.
func (cs Changes) Resources() (names []string) {
	for _, c := range cs {
		names = append(names, c.Resource)
	}
	return names
}

// States gives each resource's [Change.State].
func (cs Changes) States() map[string]string {
	states := map[string]string{}
	for _, c := range cs {
		states[c.Resource] = c.State
	}
	return states
}

// Losses names, in a sentence each, what was dropped or emptied.
func (cs Changes) Losses() (losses []string) {
	for _, c := range cs {
		for _, t := range c.Tables {
			held := human.Count(t.RowsBefore, c.Unit)
			switch {
			case t.Dropped:
				losses = append(losses,
					fmt.Sprintf("%s: the table %s is dropped, with its %s", c.Resource, t.Name, held))
			case t.RowsBefore > 0 && t.RowsAfter == 0:
				losses = append(losses, fmt.Sprintf("%s: %s is emptied of its %s", c.Resource, t.Name, held))
			}
			for _, column := range t.DroppedColumns {
				losses = append(losses,
					fmt.Sprintf("%s: the column %s of %s is dropped or renamed", c.Resource, column, t.Name))
			}
		}
	}
	return losses
}

// Counts returns the changes without the diffs of their schemas.
func (cs Changes) Counts() Changes {
	cs = slices.Clone(cs)
	for i := range cs {
		cs[i].SchemaDiff = ""
		cs[i].SchemaCut = false
	}
	return cs
}

// Brief returns the changes with at most so many tables each, and a schema's diff to match.
func (cs Changes) Brief(tables int) Changes {
	schema := 150 * tables
	cs = slices.Clone(cs)
	for i, c := range cs {
		cs[i].SchemaDiff = clip.Bytes(c.SchemaDiff, schema)
		cs[i].SchemaCut = c.SchemaCut || len(c.SchemaDiff) > schema
		cs[i].Tables = c.Tables[:min(len(c.Tables), tables)]
		cs[i].TablesLeftOut = len(c.Tables) - len(cs[i].Tables)
	}
	return cs
}
