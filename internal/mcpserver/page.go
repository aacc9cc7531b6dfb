package mcpserver

import (
	"encoding/json"
	"strconv"

	"drawbridge/internal/fault"
)

const pageProperties = `"cursor": {"type": "string"}, "limit": {"type": "integer"}`

const (
	maxLimit = 500
	// pageBytes leaves room for the envelope in a reply of 30,000 characters.
	pageBytes = 28_000
)

// pageParams are the arguments of a tool whose answer comes in pages.
type pageParams struct {
	bridgeScope
	Cursor string `json:"cursor"`
	Limit  *int   `json:"limit"`
}

// page returns what build makes of the items that were asked for. Without a
// limit, these are the usual number, or fewer if those would make a long reply.
func (p pageParams) page(usual int, build func(offset, limit int) any) (any, error) {
	offset, limit, budget := 0, usual, pageBytes
	if p.Cursor != "" {
		n, err := strconv.ParseUint(p.Cursor, 10, 30)
		if err != nil {
			return nil, fault.New(fault.InvalidInput, "the cursor is not one that this tool gave").
				Then("pass the last reply's nextCursor, or leave it out")
		}
		offset = int(n)
	}
	if p.Limit != nil {
		limit, budget = *p.Limit, MaxReply-1024
		if limit < 1 || limit > maxLimit {
			return nil, errRange("limit", 1, maxLimit)
		}
	}
	for {
		data := build(offset, limit)
		encoded, err := json.Marshal(data)
		if err != nil || len(encoded) <= budget || limit == 1 {
			return data, err
		}
		limit = max(1, limit*budget/len(encoded)*9/10)
	}
}

// nextCursor returns the cursor of the page after this one, or "" at the end.
func nextCursor(offset, limit, total int) string {
	if offset+limit >= total {
		return ""
	}
	return strconv.Itoa(offset + limit)
}
