package sandbox

import (
	"fmt"
	"regexp"
)

// appArmorProfile returns a profile that confines nothing, and lets the program at
// path make user namespaces where Ubuntu restricts them.
func appArmorProfile(path string) string {
	// AppArmor reads a path as a pattern. Any other byte is written in hexadecimal.
	literal := regexp.MustCompile(`[^\w/. +-]`).ReplaceAllStringFunc(path, func(special string) (escaped string) {
		for _, b := range []byte(special) {
			escaped += fmt.Sprintf(`\x%02x`, b)
		}
		return escaped
	})
	return `abi <abi/4.0>,
include <tunables/global>

profile drawbridge "` + literal + `" flags=(unconfined) {
  userns,
  include if exists <local/drawbridge>
}
`
}

func appArmorCommand(program string) string {
	const file = "/etc/apparmor.d/drawbridge"
	return "sudo tee " + file + " >/dev/null <<'END'\n" + appArmorProfile(program) +
		"END\nsudo apparmor_parser -r " + file
}
