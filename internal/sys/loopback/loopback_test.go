package loopback_test

import (
	"net/url"
	"testing"

	"drawbridge/internal/sys/loopback"
)

func TestPlainHTTPIsOnlyForThisComputer(t *testing.T) {
	for address, want := range map[string]bool{
		"https://hub.test": true, "HTTPS://hub.test:8443/mcp": true, "https://": false, "https://:443": false,
		"http://localhost": true, "http://LOCALHOST:7433": true, "http://127.0.0.1": true, "http://127.8.0.1:1": true,
		"http://[::1]:7433": true, "http://[::ffff:127.0.0.1]": true,
		"http://hub.test": false, "http://localhost.hub.test": false, "http://127.0.0.1.hub.test": false, "http://localhoſt": false,
		"http://localhost@hub.test": false, "http://0.0.0.0": false, "http://10.0.0.1": false, "http://": false,
		"ftp://localhost": false, "localhost": false,
	} {
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if loopback.OrHTTPS(u) != want {
			t.Errorf("%s: want %t", address, want)
		}
	}
}
