package agent

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"drawbridge/internal/fault"
	"drawbridge/internal/sandbox"
	"drawbridge/internal/text/configfile"
)

// Settings are one of a CLI's own files, as the guard shows it to the CLI. The real
// file is never changed. One that cannot be read or edited keeps the turn from starting.
type Settings struct {
	model  *sandbox.Model
	path   string
	format configfile.Format
	text   []byte
}

// OpenSettings reads a file, which need not exist.
func OpenSettings(m *sandbox.Model, path string, format configfile.Format) *Settings {
	s := &Settings{model: m, path: path, format: format}
	var err error
	if s.text, err = os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		s.check(err)
	}
	return s
}

func (s *Settings) check(err error) {
	if err != nil {
		s.model.Fail(fault.New(fault.InvalidState, "the guard cannot keep the agent's key out of %s: %w", s.path, err).
			Then("mend that file"))
	}
}

// Get decodes the value at a path into v. One that is absent, or of another type, leaves v as it is.
func (s *Settings) Get(v any, path ...string) {
	raw, err := configfile.Get(s.format, s.text, path...)
	s.check(err)
	_ = json.Unmarshal(raw, v)
}

// Text returns the string at a path, or "".
func (s *Settings) Text(path ...string) (text string) {
	s.Get(&text, path...)
	return text
}

// Set shows the CLI another value at a path.
func (s *Settings) Set(value any, path ...string) {
	raw, err := json.Marshal(value)
	s.check(err)
	s.text, _, err = configfile.Set(s.format, s.text, raw, path...)
	s.check(err)
	s.model.Show(s.path, s.text)
}

// Replace is [Settings.Set] for a string that is there.
func (s *Settings) Replace(value string, path ...string) {
	if s.Text(path...) != "" {
		s.Set(value, path...)
	}
}
