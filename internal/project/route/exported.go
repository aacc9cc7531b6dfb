package route

import (
	"bytes"
	"slices"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"drawbridge/internal/project/source"
)

// An exportedName is a name that a script exports, or "*" for all of another's.
type exportedName struct {
	name string
	line int
}

// exportedFact needs only tokens, which are many times cheaper than a syntax
// tree, and are the same in TypeScript.
var exportedFact = source.Fact[[]exportedName]{Learn: func(_ string, text []byte) ([]exportedName, error) {
	var (
		names              []exportedName
		last               js.TokenType
		exporting, inGroup bool
		pending            exportedName
	)
	in := parse.NewInputBytes(bytes.Clone(text))
	lexer, line := js.NewLexer(in), 1
	for offset := -1; in.Offset() > offset && in.Offset() < len(text); {
		offset = in.Offset()
		token, data := lexer.Next()
		if token == js.DivToken && !js.IsIdentifier(last) && !js.IsNumeric(last) && last != js.CloseParenToken &&
			last != js.CloseBracketToken && last != js.LtToken && last != js.CloseBraceToken {
			token, data = lexer.RegExp()
		}
		line += bytes.Count(text[offset:min(in.Offset(), len(text))], []byte("\n"))
		switch {
		case token == js.WhitespaceToken || token == js.LineTerminatorToken ||
			token == js.CommentToken || token == js.CommentLineTerminatorToken:
			continue
		case token == js.ExportToken && last != js.DotToken:
			exporting, inGroup = true, false
		case inGroup && (token == js.CommaToken || token == js.CloseBraceToken):
			if pending.name != "" {
				names = append(names, pending)
			}
			pending, inGroup = exportedName{}, token == js.CommaToken
		case inGroup: // the last word of "a as b" or "a: b" is the name
			pending = exportedName{string(data), line}
		case !exporting || token == js.AsyncToken || token == js.FunctionToken ||
			token == js.ConstToken || token == js.LetToken || token == js.VarToken:
		case token == js.OpenBraceToken:
			exporting, inGroup = false, true
		default:
			names, exporting = append(names, exportedName{string(data), line}), false
		}
		last = token
	}
	return names, nil
}}

func exportedLine(f *source.File, name string) int {
	names, _ := exportedFact.Of(f)
	if i := slices.IndexFunc(names, func(e exportedName) bool { return e.name == name }); i >= 0 {
		return names[i].line
	}
	return 0
}

// endpoint adds a route for each method that f exports a handler for, and for
// the handler of all others, which has the name rest.
func (s *site) endpoint(pattern string, f *source.File, rest string) {
	names, err := exportedFact.Of(f)
	if err != nil {
		s.Problems = append(s.Problems, source.Problem{File: f.Name, Message: err.Error()})
	}
	before := len(s.Routes)
	for _, e := range names {
		r := Route{Kind: API, Pattern: pattern, File: f.Name, Line: e.line, Handler: e.name}
		switch e.name {
		case "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS":
			r.Methods = []string{e.name}
		case "*":
			r.Handler = ""
		case rest:
		default:
			continue
		}
		s.Routes = append(s.Routes, r)
	}
	if len(s.Routes) == before {
		s.Routes = append(s.Routes, Route{Kind: API, Pattern: pattern, File: f.Name})
	}
}
