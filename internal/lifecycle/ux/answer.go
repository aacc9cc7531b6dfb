package ux

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/lifecycle/ref"
	"drawbridge/internal/lifecycle/shape"
	"drawbridge/internal/project/source"
)

// Define replaces sections with the JSON in data: the list for one section, or,
// if section is "", an object of sections. name is what errors call the data.
func (u *Contract) Define(ctx context.Context, t *source.Tree, section, name string, data []byte) error {
	given := map[string]json.RawMessage{}
	if section == "" {
		if err := shape.Decode(name, data, &given); err != nil {
			return err
		}
	} else {
		var list json.RawMessage
		if err := shape.Decode(name, data, &list); err != nil {
			return err
		}
		given[section] = list
	}
	if len(given) == 0 {
		return shape.Refuse(name, errors.New("it has no section"))
	}
	// A fresh Design, since decoding over the old lists would keep their fields.
	sections, design := map[string]json.RawMessage{}, Design{}
	old, _ := json.Marshal(u.Design) // text, numbers and lists
	if err := json.Unmarshal(old, &sections); err != nil {
		return err
	}
	for key, list := range given {
		if !slices.Contains(Sections(), key) {
			return fault.New(fault.InvalidInput, "%.60q is not a section", key).
				Then("choose from %s", strings.Join(Sections(), ", "))
		} else if string(list) == "null" {
			return shape.Refuse(name, errors.New(key+" is null"))
		}
		sections[key] = list
	}
	merged, _ := json.Marshal(sections) // all of it was just parsed
	if err := shape.Decode(name, merged, &design); err != nil {
		return err
	}
	if err := shape.Check(&design); err != nil {
		return shape.Refuse(name, err)
	}
	if now, _ := json.Marshal(design); string(now) == string(old) && u.State != cancelled && u.Check().Valid {
		return nil // the previews and the approval still hold
	}
	u.Design = design
	return u.redesigned(ctx, t)
}

// redesigned saves a changed design, of which the previews no longer tell.
func (u *Contract) redesigned(ctx context.Context, t *source.Tree) error {
	inventory := ref.Inventory(t, u.Inventory)
	var used []string
	for i, d := range u.Components {
		if item, ok := ref.Lookup(inventory, d.InventoryID); ok {
			u.Components[i].InventoryID, used = item.ID, append(used, item.ID)
		}
	}
	u.Inventory = ref.Snapshot(inventory, used)
	u.Previews = nil
	u.Revision++
	return u.record(ctx, u.designState(), "design", "The design was changed.")
}
