package mcpserver

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/proposal"
)

var projectRead = &tool{
	name: "project_read", title: "Read a file", toolset: projectTools, effect: reads,
	description: "Read a project file's text, whole or by line range, with its SHA-256 for use as a plan's baseHash. " +
		"Credential files are refused and secrets redacted. If the reply has nextCursor, pass it as cursor for more.",
	properties: `"path": {"type": "string", "description": "Relative to the project."},
		"startLine": {"type": "integer", "minimum": 1}, "endLine": {"type": "integer", "minimum": 1}, "cursor": {"type": "string"},
		"maxChars": {"type": "integer", "minimum": 100, "maximum": 1000000, "description": "Default 25000."}`,
	required: []string{"path"},
	handler:  handle(readFile),
}

const defaultChars, maxChars = 25_000, 1_000_000

type readParams struct {
	bridgeScope
	Path      string `json:"path"`
	StartLine *int   `json:"startLine"`
	EndLine   *int   `json:"endLine"`
	Cursor    string `json:"cursor"`
	MaxChars  int    `json:"maxChars"`
}

type readResult struct {
	Path       string `json:"path"`
	SHA256     string `json:"sha256"`
	Size       int    `json:"size"`
	TotalLines int    `json:"totalLines"`
	StartLine  int    `json:"startLine"`
	EndLine    int    `json:"endLine"`
	LineEnding string `json:"lineEnding"`
	BOM        bool   `json:"bom,omitempty"`
	Redacted   bool   `json:"redacted,omitempty"`
	Truncated  bool   `json:"truncated"`
	NextCursor string `json:"nextCursor,omitempty"`
	Content    string `json:"content"`
}

func readFile(c *call, s *gate.Session, p readParams) (any, error) {
	if p.Path == "" {
		return nil, errMissing("path")
	}
	p.MaxChars = cmp.Or(p.MaxChars, defaultChars)
	if p.MaxChars < 100 || p.MaxChars > maxChars {
		return nil, errRange("maxChars", 100, maxChars)
	}
	if err := s.Recover(c.ctx); err != nil {
		return nil, err
	}
	file, err := proposal.Read(s.Workspace, p.Path)
	if err != nil {
		return nil, err
	}
	from, to, err := p.span(file.Content)
	if err != nil {
		return nil, err
	}
	page := fit(file.Content[from:to], p.MaxChars)
	r := readResult{
		Path: file.Path.String(), SHA256: file.Hash, Size: file.Size, TotalLines: countLines(file.Content),
		StartLine: 1 + strings.Count(file.Content[:from], "\n"), EndLine: countLines(file.Content[:from+len(page)]),
		LineEnding: file.LineEnding, BOM: file.BOM, Redacted: file.Redacted, Truncated: from+len(page) < to, Content: page,
	}
	if r.Truncated {
		r.NextCursor = strconv.Itoa(from + len(page))
	}
	return r, nil
}

// span returns the byte offsets of the part of text that was asked for.
func (p readParams) span(text string) (from, to int, err error) {
	first, lines := 1, max(1, countLines(text))
	if p.StartLine != nil {
		first = *p.StartLine
		if first < 1 || first > lines {
			return 0, 0, errRange("startLine", 1, lines)
		}
	}
	from, to = lineOffset(text, first), len(text)
	if p.EndLine != nil {
		if *p.EndLine < first {
			return 0, 0, errRange("endLine", first, lines)
		}
		to = lineOffset(text, min(*p.EndLine, lines)+1)
	}
	if p.Cursor != "" {
		if from, err = strconv.Atoi(p.Cursor); err != nil || from < 0 || from >= to || !utf8.RuneStart(text[from]) {
			return 0, 0, fault.New(fault.InvalidInput, "the cursor does not fit this file").
				Then("read it again from the start")
		}
	}
	return from, to, nil
}

func lineOffset(text string, number int) (offset int) {
	for line := range strings.Lines(text) {
		number--
		if number == 0 {
			break
		}
		offset += len(line)
	}
	return offset
}

func countLines(text string) int {
	n := strings.Count(text, "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		n++
	}
	return n
}

// fit returns the whole lines of text that take at most budget bytes as JSON,
// or the beginning of the first line if even that takes more.
func fit(text string, budget int) string {
	for i, r := range text {
		switch {
		case ' ' <= r && r < utf8.RuneSelf && r != '"' && r != '\\':
			budget--
		case r == '\n' || r == '\t' || r == '\r' || r == '"' || r == '\\':
			budget -= 2
		case r < ' ' || r == '\u2028' || r == '\u2029':
			budget -= len(`\u0000`)
		default:
			budget -= utf8.RuneLen(r)
		}
		if budget < 0 {
			return text[:cmp.Or(strings.LastIndexByte(text[:i], '\n')+1, i)]
		}
	}
	return text
}
