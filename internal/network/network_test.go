package network

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

var spellings = map[string]string{
	"Docs.Example.COM.": "docs.example.com", "a_b.test:08080": "a_b.test:8080", "xn--caf-dma.test": "xn--caf-dma.test",
	"127.0.0.1:1": "localhost:1", "[::1]:1": "localhost:1", "[::ffff:127.0.0.1]:1": "localhost:1", "LOCALHOST.": "localhost",
	"[2001:DB8:0::1]": "2001:db8::1", "2001:db8::1": "2001:db8::1", "::ffff:10.0.0.1": "10.0.0.1",

	"": "", ".": "", ":80": "", "a..test": "", ".a.test": "", "a.test..": "", "-y.test": "", "a.test:0": "", "a.test:65536": "",
	"a.test:+80": "", "a.test:": "", "evil.test\x00.a.test": "", "evil.test\r\n.a.test": "", "evil.test#.a.test": "",
	"a.test@evil.test": "", "::1%x.a.test": "", "[::1%x.a.test]:80": "", "127.1": "", "2130706433": "", "0x7f.0x1": "",
	"010.0.0.1": "", "1.2.3.4.": "", "\u212a.test": "", "a\u3002test": "", "a .test": "", "%61.test": "",
	strings.Repeat("a", 64) + ".test": "", strings.Repeat("a.", 127) + "test": "",
}

func TestEachHostHasOneSpelling(t *testing.T) {
	for text, want := range spellings {
		at, err := ParseEndpoint(text, 0)
		if (err != nil) != (want == "") || err == nil && at.String() != want {
			t.Errorf("%q gives %q and %v, want %q", text, at, err, want)
		}
	}
}

func FuzzAHostMeansTheSameToEveryReader(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	plain := regexp.MustCompile(`\A[a-z0-9_.:-]+\z`)
	numeric := regexp.MustCompile(`(\A|\.)(\d+|0x[0-9a-f]*)\z`) // which makes a name an address to C and to browsers
	wildcard, _ := ParseRule("*.a.test")
	f.Fuzz(func(t *testing.T, text string) {
		at, err := ParseEndpoint(text, HTTPS)
		if err != nil {
			return
		}
		host := string(at.Host)
		if again, err := ParseEndpoint(at.String(), 0); err != nil || again != at || !plain.MatchString(host) || at.Port == 0 {
			t.Fatalf("%q gives %q, and that gives %q and %v", text, at, again, err)
		}
		if u, err := url.Parse("https://" + at.String()); err != nil || u.Hostname() != host {
			t.Fatalf("as a URL, %q is %v: %v", at, u, err)
		}
		if at.Host.IsName() && (numeric.MatchString(host) || net.ParseIP(host) != nil) {
			t.Fatalf("%q is taken for a name", host)
		}
		if _, err := netip.ParseAddr(host); wildcard.Covers(at) && (err == nil || !strings.Contains(strings.ToLower(text), ".a.test")) {
			t.Fatalf("%s covers %q", wildcard, text)
		}
		if rule, err := ParseRule(RuleFor(at).String()); err != nil || !rule.Covers(at) {
			t.Fatalf("the remedy for %q is %q: %v", at, rule, err)
		}
	})
}

func TestARuleCoversWholeLabelsAndItsOwnPorts(t *testing.T) {
	for pair, want := range map[string]bool{
		"a.test a.test:443": true, "a.test a.test:80": true, "a.test a.test:22": false, "a.test b.a.test:443": false,
		"a.test:22 a.test:22": true, "a.test:22 a.test:443": false, "a.test:22 a.test": true,
		"*.a.test b.a.test:443": true, "*.a.test c.b.a.test:80": true, "*.a.test a.test:443": false,
		"*.a.test evila.test:443": false, "*.a.test b.a.test.evil.test:443": false,
		"localhost:5432 [::1]:5432": true, "localhost:5432 127.0.0.2:5432": false, "10.0.0.5 10.0.0.5:443": true,
	} {
		text, target, _ := strings.Cut(pair, " ")
		rule, err := ParseRule(text)
		at, _ := ParseEndpoint(target, 0)
		if err != nil || rule.Covers(at) != want {
			t.Errorf("%s covering %s should be %t: %v", text, target, want, err)
		}
	}
}

func TestABadRuleSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"https://a.test": "no scheme", "10.0.0.0/8": "range", "café.test": "xn--", "*": "not a host", "*.0.0.1": "not a host",
		"*.10.0.0.1": "wildcard", "a.*.test": "not a host", "127.0.0.1": "needs a port", "a.test:http": "port from 1", "": "not a host",
	} {
		if _, err := ParseRule(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q in it", text, err, want)
		}
	}
}

func TestOnlyARuleLoosensAGuard(t *testing.T) {
	a, _ := ParseRule("a.test")
	b, _ := ParseRule("b.test")
	for _, c := range []struct {
		asked, earlier Guard
		want           string
	}{
		{Guard{}, Guard{}, "{ []}"},
		{Guard{}, Guard{Guarded, []Rule{a}}, "{guarded [a.test]}"},
		{Guard{Guarded, []Rule{b, a}}, Guard{Guarded, []Rule{a}}, "{guarded [a.test b.test]}"},
		{Guard{Mode: Offline}, Guard{Guarded, []Rule{a}}, "{offline []}"},
		{GuardIf(true), Guard{Mode: Offline}, "{offline []}"},
		{Guard{Guarded, []Rule{b}}, Guard{Mode: Offline}, "{guarded [b.test]}"},
	} {
		if got := fmt.Sprint(c.asked.After(c.earlier)); got != c.want {
			t.Errorf("%v after %v is %s, want %s", c.asked, c.earlier, got, c.want)
		}
	}
}

func TestAFloodOfDenialsIsCountedAndHidesNoContact(t *testing.T) {
	r := Report{Mode: Guarded}
	for i := range 10_000 {
		r.Add(Contact{Endpoint: Endpoint{Host: Host(fmt.Sprint("n", i, ".test"))}, Connections: 1, Denial: NotAllowed, Remedy: "x"})
	}
	r.Add(Contact{Endpoint: Endpoint{"a.test", HTTPS}, Allowed: true, Connections: 1, BytesOut: 7})
	both := r.Then(r)
	rest := Contact{Endpoint: Endpoint{Host: OtherHosts}, Connections: 2 * (10_000 - MaxContacts), Denial: NotAllowed}
	if len(both.Contacts) != MaxContacts+2 || both.Contacts[MaxContacts] != rest || both.Contacts[MaxContacts+1].BytesOut != 14 {
		t.Errorf("the report ends in %+v", both.Contacts[MaxContacts-1:])
	}
	if r.Contacts[0].Connections != 1 {
		t.Error("adding a later turn changed the earlier one's report")
	}
}

func TestTurnsTogetherHaveTheLoosestMode(t *testing.T) {
	for modes, want := range map[[2]Mode]Mode{
		{"", Offline}: Offline, {Offline, Guarded}: Guarded, {Guarded, Offline}: Guarded, {Open, Guarded}: Open, {Guarded, ""}: Open,
	} {
		text, _ := json.Marshal(Report{Mode: modes[0]}.Then(Report{Mode: modes[1]}))
		if string(text) != `{"mode":"`+string(want)+`","contacts":[],"ports":[]}` {
			t.Errorf("%q give %s", modes, text)
		}
	}
}
