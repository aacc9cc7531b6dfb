package install

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"drawbridge/internal/text/diff"
)

// Show prints each change, with the keys that it adds and removes.
func (p *Plan) Show(w io.Writer, colour bool) error {
	words := map[Action]string{None: "unchanged", Keep: "left alone", Fail: "FAILED"}
	var out strings.Builder
	for _, c := range p.Changes {
		fmt.Fprintf(&out, "%-10s %-6s %s (%s)\n", cmp.Or(words[c.Action], string(c.Action)),
			c.Kind, diff.Visible(p.machine.short(c.Path)), titles(c.Clients))
		if c.Note != "" {
			fmt.Fprintf(&out, "    %s\n", diff.Visible(strings.TrimPrefix(c.Note, c.Path+": ")))
		}
		for _, line := range c.Diff {
			line = diff.Visible(line)
			switch {
			case !colour:
			case line[0] == '+':
				line = "\x1b[32m" + line + "\x1b[0m"
			default:
				line = "\x1b[31m" + line + "\x1b[0m"
			}
			fmt.Fprintf(&out, "    %s\n", line)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}
