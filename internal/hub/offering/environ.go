package offering

import (
	"os"
	"slices"
	"strings"
)

// Environ is the environment of a program that an offering starts.
// It leaves out the hub's settings, which hold secrets.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "DRAWBRIDGE_") })
}
