//go:build unix

package jail

import (
	"slices"
	"strings"
	"testing"
)

func TestASeatbeltProfileLetsTheLongerPathWinAndQuotesNone(t *testing.T) {
	spec := Spec{
		Confinement: Confinement{Seatbelt: SeatbeltProgram}, Temp: "/h/.d/t", LocalPorts: []uint16{5432},
		Writable: []string{`/h/.d/") (allow default`}, Readable: []string{"/h/p/objects"}, Hidden: []string{"/h/.d", "/h/p", "/h/.d/t/key"},
	}
	argv := spec.seatbeltCommand("/bin/ls", []string{"-l"})
	at := slices.Index(argv, "-p")
	rules, based := strings.CutPrefix(argv[at+1], seatbeltBase)
	if !based || strings.Contains(rules, "/h") || argv[0] != SeatbeltProgram || strings.Join(argv[at+2:], " ") != "-- /bin/ls -l" {
		t.Fatalf("the command is %q", argv)
	}
	for pair := range slices.Chunk(argv[1:at], 2) {
		name, path, _ := strings.Cut(pair[1], "=")
		rules = strings.Replace(rules, `(param "`+name+`")`, path, 1)
	}
	const want = `(deny file-read* file-write* (subpath /h/p))
(deny file-read* file-write* (subpath /h/.d))
(allow file-read* file-write* (subpath /h/.d/t))
(deny file-read* file-write* (subpath /h/.d/t/key))
(allow file-read* (subpath /h/p/objects))
(allow file-read* file-write* (subpath /h/.d/") (allow default))
(allow file-read-metadata (literal /))
(allow file-read-metadata (literal /h))
(allow file-read-metadata (literal /h/.d))
(allow file-read-metadata (literal /h/p))
(deny file-write-unlink (literal /))
(deny file-write-unlink (literal /h))
(deny file-write-unlink (literal /h/.d))
(deny file-write-unlink (literal /h/.d/t))
(allow network-bind network-inbound network-outbound (subpath /h/.d/t))
(allow network-outbound (remote ip "localhost:5432"))
`
	if rules != want {
		t.Errorf("the rules are\n%s", rules)
	}
	if strings.Count(seatbeltBase, "(") != strings.Count(seatbeltBase, ")") || strings.Contains(seatbeltBase, "network-outbound") {
		t.Error("the base of the profile is unbalanced, or allows a connection")
	}
}
