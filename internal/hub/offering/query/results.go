package query

import (
	"encoding/json"
	"strconv"
)

// Results builds a response. For each statement an engine calls Start, then Row
// for each row, then End.
type Results struct {
	limits    Limits
	json      []byte
	columns   []string
	keys      [][]byte // the columns as JSON
	rows      int
	done      int // statements
	truncated bool
}

// NewResults returns empty results, for an engine that runs in another process.
func NewResults(limits Limits) *Results { return &Results{limits: limits} }

// A Part is what such an engine sends back.
type Part struct {
	JSON       []byte
	Statements int // that have ended
	// These are of the last.
	Columns   []string
	Truncated bool
}

// Part returns the results so far.
func (r *Results) Part() Part { return Part{r.json, r.done, r.columns, r.truncated} }

// Take makes a part the results of all the statements.
func (r *Results) Take(p Part) {
	r.json = append(r.json, p.JSON...)
	r.done = p.Statements
	r.columns = p.Columns
	r.truncated = p.Truncated
}

// Start begins a statement's result.
func (r *Results) Start(columns []string) {
	if r.done > 0 {
		r.json = append(r.json, ',')
	}
	r.json = append(r.json, `{"rows":[`...)
	r.columns = r.columns[:0]
	r.keys = r.keys[:0]
	r.rows = 0
	r.truncated = false
	taken := make(map[string]bool, len(columns))
	for _, column := range columns {
		// A join often has two columns called id, and an object would lose one.
		name := column
		for n := 2; taken[name]; n++ {
			name = column + "_" + strconv.Itoa(n)
		}
		taken[name] = true
		r.columns = append(r.columns, name)
		r.keys = append(r.keys, append(AppendString(make([]byte, 0, len(name)+3), []byte(name)), ':'))
	}
}

// Row adds a row, whose columns value appends as JSON, unless a limit is reached.
func (r *Results) Row(value func(dst []byte, column int) []byte) {
	r.truncated = r.truncated || r.rows == r.limits.Rows
	if r.truncated {
		return
	}
	before := len(r.json)
	if r.rows > 0 {
		r.json = append(r.json, ',')
	}
	r.json = append(r.json, '{')
	for i, key := range r.keys {
		if i > 0 {
			r.json = append(r.json, ',')
		}
		r.json = value(append(r.json, key...), i)
		if len(r.json) > r.limits.Bytes {
			r.json = r.json[:before]
			r.truncated = true
			return
		}
	}
	r.json = append(r.json, '}')
	r.rows++
}

// Truncated reports whether the statement's further rows would be left out.
func (r *Results) Truncated() bool { return r.truncated }

// End closes a statement's result. Its rowCount is changed if that is not
// negative, and otherwise the number of rows returned.
func (r *Results) End(changed int64) {
	if changed < 0 {
		changed = int64(r.rows)
	}
	r.json = strconv.AppendInt(append(r.json, `],"rowCount":`...), changed, 10)
	if r.truncated {
		r.json = append(r.json, `,"truncated":true`...)
	}
	r.json = append(r.json, '}')
	r.done++
}

// AppendString appends text as a JSON string.
func AppendString(dst, text []byte) []byte {
	for _, c := range text {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(string(text))
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

// AppendInteger appends a number, or a string if JavaScript would round it.
func AppendInteger(dst []byte, n int64) []byte {
	if -1<<53 < n && n < 1<<53 {
		return strconv.AppendInt(dst, n, 10)
	}
	return append(strconv.AppendInt(append(dst, '"'), n, 10), '"')
}

// Text returns a parameter that is a string without its quotes, and any other as JSON.
func Text(param json.RawMessage) []byte {
	var text string
	if param[0] != '"' || json.Unmarshal(param, &text) != nil {
		return param
	}
	return []byte(text)
}
