package mcpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"strings"

	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
)

// scope holds the argument that every tool takes.
type scope struct {
	ProjectRoot string `json:"project_root"`
}

func (s scope) root() string { return s.ProjectRoot }

// fallback is the project to use if the server has no valid one.
func (scope) fallback() string { return "" }

func (scope) check(*tool) error { return nil }

// bridgeScope holds the arguments that every tool in an envelope takes.
type bridgeScope struct {
	scope
	ProtocolVersion *int `json:"protocolVersion"`
}

func (s bridgeScope) check(t *tool) error {
	switch v := s.ProtocolVersion; {
	case v == nil || *v == protocolVersion || *v == 1 && t.effect == reads:
		return nil
	case *v == 1:
		return fault.New(fault.UnsupportedProtocol, "protocol version 1 cannot mutate").
			Then("pass protocolVersion 2, or leave it out")
	default:
		return fault.New(fault.UnsupportedProtocol, "protocol version %d is unknown", *v).
			Then("pass protocolVersion 2, or leave it out")
	}
}

type params interface {
	root() string
	fallback() string
	check(*tool) error
}

// handle makes a handler of a function that takes decoded arguments and the
// session on the call's project.
func handle[P params](do func(*call, *gate.Session, P) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		var p P
		if err := decode(c.req.Params.Arguments, &p); err != nil {
			return nil, err
		}
		if err := p.check(c.tool); err != nil {
			return nil, err
		}
		session, err := c.project(p.root())
		if fault.Is(err, fault.InvalidWorkspace) && p.fallback() != "" {
			session, err = c.open(p.fallback())
		}
		if err != nil {
			return nil, err
		}
		return do(c, session, p)
	}
}

func decode[P any](arguments json.RawMessage, into *P) error {
	if len(arguments) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	const next = "follow the tool's input schema"
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fault.New(fault.InvalidInput, "%s must be %s", argumentName(wrong.Field), jsonType(wrong.Type)).
			Then(next)
	}
	return fault.New(fault.InvalidInput, "%.200s",
		strings.Replace(err.Error(), "json: unknown field", "there is no argument", 1)).
		Then(next)
}

// argumentName drops the embedded structs from a decoder's path to a field.
func argumentName(field string) string {
	if field == "" {
		return "the arguments"
	}
	return regexp.MustCompile(`\b(\w*[sS]cope|\w+Params|[A-Z]\w*)\.`).ReplaceAllString(field, "")
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "an integer"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}

func errMissing(argument string) error {
	return fault.New(fault.InvalidInput, "%s is missing", argument).Then("follow the tool's input schema")
}

func errRange(argument string, low, high int) error {
	return fault.New(fault.InvalidInput, "%s must be from %d to %d", argument, low, high).
		Then("correct it, or leave it out")
}
