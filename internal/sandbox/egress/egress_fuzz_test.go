package egress

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/net/dns/dnsmessage"

	"drawbridge/internal/network"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/island"
)

func FuzzOnlyAnAllowedNameGetsAnAddress(f *testing.F) {
	island.Fuzz(f, func() {
		for _, name := range []string{"Allowed.Test.", "a.cdn.test.", "other.test.", "localhost.", "1.in-addr.arpa."} {
			question := dnsmessage.Question{Name: dnsmessage.MustNewName(name), Type: dnsmessage.TypeA}
			query, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{question}}).Pack()
			testkit.Must(f, err)
			f.Add(query)
		}
		var rules []network.Rule
		for _, text := range []string{"allowed.test", "*.cdn.test"} {
			rule, err := network.ParseRule(text)
			testkit.Must(f, err)
			rules = append(rules, rule)
		}
		f.Fuzz(func(t *testing.T, query []byte) {
			g := New(Policy{
				Mode:  network.Guarded,
				Rules: func() []network.Rule { return rules },
				Proxy: func(*url.URL) (*url.URL, error) { return nil, nil },
			})
			defer g.Close()
			packed := g.answer(query)
			if packed == nil {
				return
			}
			var reply dnsmessage.Message
			testkit.Must(t, reply.Unpack(packed))
			if len(packed) > 512 || !bytes.Equal(packed[:2], query[:2]) {
				t.Fatalf("the reply is too long for UDP, or is to another query: %q", packed)
			}
			name := strings.ToLower(reply.Questions[0].Name.String())
			for _, answer := range reply.Answers {
				allowed := name == "allowed.test." || strings.HasSuffix(name, ".cdn.test.")
				if answer.Body.(*dnsmessage.AResource).A != loopback.As4() && !allowed {
					t.Errorf("%q has the address %v", name, answer.Body)
				}
			}
			refused := reply.RCode != dnsmessage.RCodeSuccess && !strings.HasSuffix(name, ".arpa.")
			if refused && len(g.Report().Contacts) == 0 {
				t.Errorf("%q was refused, and that is not on record", name)
			}
		})
	})
}

// A recorder is a connection that keeps what is sent, and never answers.
type recorder struct {
	net.Conn
	sent *bytes.Buffer
}

func (r recorder) Write(p []byte) (int, error) { return r.sent.Write(p) }

func (recorder) Read([]byte) (int, error) { return 0, io.EOF }

func FuzzAHelloIsJudgedHoweverItArrivesAndPassedOnWhole(f *testing.F) {
	island.Fuzz(f, func() {
		for _, name := range []string{"allowed.test", "other.test"} {
			var hello bytes.Buffer
			config := &tls.Config{ServerName: name, CurvePreferences: []tls.CurveID{tls.X25519}}
			_ = tls.Client(recorder{sent: &hello}, config).Handshake() // which nobody answers
			f.Add(hello.Bytes())
		}
		f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
		f.Fuzz(func(t *testing.T, sent []byte) {
			at := network.Endpoint{Host: "allowed.test", Port: network.HTTPS}
			all, named := namesHost(at, bytes.NewReader(sent))
			if passed, _ := io.ReadAll(all); !bytes.Equal(passed, sent) {
				t.Errorf("it passes on %q", passed)
			}
			if _, slowly := namesHost(at, iotest.OneByteReader(bytes.NewReader(sent))); slowly != named {
				t.Errorf("at once it is admitted: %t, and byte by byte: %t", named, slowly)
			}
			name := serverName(bytes.NewReader(sent))
			if named && len(sent) > 0 && strings.ToLower(name) != "allowed.test" {
				t.Errorf("it is admitted with the name %q", name)
			}
		})
	})
}
