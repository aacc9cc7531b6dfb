package registry

import (
	"net/url"
	"slices"
	"testing"
)

func FuzzAnOriginIsOnlyASchemeAHostAndAPort(f *testing.F) {
	f.Add("https://me:hush@go.test/mod,http://10.0.0.5:3000|direct sums.test+0123+key")
	f.Add(`https://a.test/?key=hush\nHTTP://[::1]:81/#x off`)
	f.Fuzz(func(t *testing.T, list string) {
		for _, origin := range originsIn(list) {
			u, err := url.Parse(origin)
			if err != nil || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) || u.Port() == "" {
				t.Fatalf("%q is no origin: %v", origin, err)
			}
			if again := originsIn(origin); !slices.Equal(again, []string{origin}) {
				t.Errorf("%q reads back as %q", origin, again)
			}
		}
	})
}
