package cli

import (
	"io"
	"os"

	"drawbridge/internal/fault"
	"drawbridge/internal/text/human"
	"drawbridge/internal/text/textfile"
	"drawbridge/internal/workspace"
)

// readGiven reads a file that a flag names, or standard input for "-".
func readGiven(name string, limit int64) (data []byte, err error) {
	f := os.Stdin
	if name != "-" {
		if f, err = os.Open(name); err == nil {
			defer f.Close()
		}
	}
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(f, limit+1))
	}
	if err != nil {
		return nil, fault.New(fault.InvalidInput, "cannot read %s: %w", name, workspace.Cause(err)).
			Then("check the path")
	} else if int64(len(data)) > limit {
		return nil, fault.New(fault.InvalidInput, "%s is over the limit of %s", name, human.Size(limit)).
			Then("give a smaller file")
	}
	return data, nil
}

// readText reads enough to show that a text is over limit, whatever its encoding.
func readText(r io.Reader, limit int64) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, 2*limit+8))
	return string(textfile.Decode(raw)), err
}
