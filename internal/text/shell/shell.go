// Package shell writes commands for a person to paste.
package shell

import (
	"regexp"
	"strings"
)

// Quote returns text as one word of a POSIX shell.
func Quote(text string) string {
	if plain, _ := regexp.MatchString(`^[\w@%+=:,./-]+$`, text); plain {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
