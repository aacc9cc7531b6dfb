//go:build linux

package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httputil"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"drawbridge/internal/network"
	"drawbridge/internal/testkit"
	"drawbridge/internal/testkit/island"
)

// A depot serves a folder as registry.test and allowed.test, with TLS and without, and counts its bytes.
type depot struct {
	*site
	received, sent, uploads atomic.Int64
}

type countedListener struct {
	net.Listener
	depot *depot
}

func (l countedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countedConn{conn, l.depot}, err
}

type countedConn struct {
	net.Conn
	depot *depot
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.depot.received.Add(int64(n))
	return n, err
}

func (c countedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.depot.sent.Add(int64(n))
	return n, err
}

func newDepot(t *testing.T, tools string) *depot {
	d := &depot{site: site{account: asUser, tools: tools + ":/usr/local/bin:/usr/local/go/bin"}.build(t)}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{"registry.test", "allowed.test", "files.cdn.test"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "Depot"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	testkit.Must(t, err)
	authority := d.write(t, "authority.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"} {
		d.env = append(d.env, name+"="+authority)
	}
	files := http.FileServer(http.Dir(filepath.Join(d.home, "depot")))
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			d.uploads.Add(1)
		}
		files.ServeHTTP(w, r)
	})
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	for _, listener := range []net.Listener{
		countedListener{island.Listen(t, island.Public+":80"), d},
		countedListener{island.Listen(t, "127.0.0.1:4873"), d},
		tls.NewListener(countedListener{island.Listen(t, island.Public+":443"), d}, config),
	} {
		go func() { _ = http.Serve(listener, handler) }()
	}
	return d
}

// stock puts the same large file in the depot by itself, and in a repository, a Go module and an npm package.
func (d *depot) stock(t *testing.T) (size int64, hash string) {
	payload := make([]byte, 8<<20)
	_, _ = rand.Read(payload)
	d.write(t, "depot/payload", string(payload))
	var module bytes.Buffer
	archive := zip.NewWriter(&module)
	for name, content := range map[string][]byte{"go.mod": []byte("module example.com/big\n"), "payload": payload} {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: "example.com/big@v1.0.0/" + name})
		testkit.Must(t, err)
		_, _ = file.Write(content)
	}
	testkit.Must(t, archive.Close())
	d.write(t, "depot/example.com/big/@v/v1.0.0.zip", module.String())
	d.write(t, "depot/example.com/big/@v/v1.0.0.mod", "module example.com/big\n")
	d.write(t, "depot/example.com/big/@v/v1.0.0.info", `{"Version": "v1.0.0"}`)
	d.write(t, "depot/big", `{"name": "big", "dist-tags": {"latest": "1.0.0"},
		"versions": {"1.0.0": {"name": "big", "version": "1.0.0", "dist": {"tarball": "http://localhost:4873/big.tgz"}}}}`)
	d.shell(t, `cd ~/depot; mkdir package; cp payload package; echo '{"name": "big", "version": "1.0.0"}' > package/package.json
		tar cf - package | gzip -1 > big.tgz; cd package; git init -q; git add .; git commit -qm Big; git update-server-info`)
	return int64(len(payload)), fmt.Sprintf("%x", sha256.Sum256(payload))
}

func TestRealToolsDownloadUnderTheGuardWithEveryByteCounted(t *testing.T) {
	onIsland(t, func(t *testing.T, tools string) {
		needPrograms(t, "go", "node", "npm", "java")
		d := newDepot(t, tools)
		size, hash := d.stock(t)
		d.write(t, ".npmrc", "registry=http://localhost:4873/\nupdate-notifier=false\n")
		d.write(t, ".config/go/env", "GOPROXY=https://registry.test\nGOSUMDB=off\n")
		d.write(t, "Get.java", `class Get { public static void main(String[] a) throws Exception {
			new java.net.URL(a[0]).openStream().transferTo(System.out); } }`)
		const withoutProxy = "unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY npm_config_https_proxy; "
		for _, tool := range []struct{ script, contact string }{
			{"curl -fsS https://allowed.test/payload", "allowed.test:443"},
			{"curl -fsS http://files.cdn.test/payload", "files.cdn.test:80"},
			{"curl -fsS --proxytunnel http://allowed.test/payload", "allowed.test:80"},
			{"git clone -q https://allowed.test/package/.git /tmp/c; cat /tmp/c/payload", "allowed.test:443"},
			{"cd /tmp; go mod download example.com/big@v1.0.0; cat ~/go/pkg/mod/example.com/big@*/payload", "registry.test:443"},
			{"cd /tmp; npm install --silent big; cat node_modules/big/payload", "localhost:4873"},
			{`node -e 'fetch("https://allowed.test/payload").then(r => stream.Readable.fromWeb(r.body).pipe(process.stdout))'`, "allowed.test:443"},
			{"java -XX:TieredStopAtLevel=1 ~/Get.java http://allowed.test/payload", "allowed.test:80"},
		} {
			for _, mode := range []string{"", withoutProxy} {
				received, sent := d.received.Load(), d.sent.Load()
				r := d.try(t, mode+"("+tool.script+") | sha256sum", "--allow", "allowed.test,*.cdn.test")
				received, sent = d.received.Load()-received, d.sent.Load()-sent
				wantText(t, mode+tool.script, r.stderr, hash)
				if got := contactsOf(r.Network); got != tool.contact+" allowed\n" {
					t.Fatalf("%s%s contacted\n%s", mode, tool.script, got)
				}
				// The alert that ends TLS may be written by one side after the other has stopped reading.
				c := r.Network.Contacts[0]
				slack := map[bool]int64{true: 24 * c.Connections}[c.Port == network.HTTPS]
				if c.BytesIn < size || sent < c.BytesIn || sent-c.BytesIn > slack || c.BytesOut < received || c.BytesOut-received > slack {
					t.Errorf("%s%s: the server sent %d bytes and read %d, and the guard counted %+v", mode, tool.script, sent, received, c)
				}
			}
		}

		r := d.try(t, `curl -s -T a.txt localhost:4873/big; curl -s -X GET -d @a.txt localhost:4873/big
			curl -s -H 'Host: other.test' --noproxy '*' allowed.test`, "--allow", "allowed.test")
		if got := contactsOf(r.Network); got != "localhost:4873 upload\nallowed.test:80 other_name\n" || d.uploads.Load() > 0 {
			t.Errorf("uploads to a registry, and a request for another host, gave\n%s", got)
		}
		wantText(t, "offline", contactsOf(d.tryAnyhow(t, "curl -s https://registry.test", "--offline").Network), "registry.test:443 offline")
	})
}

func TestTheGuardChainsToThePersonsOwnProxy(t *testing.T) {
	onIsland(t, func(t *testing.T, tools string) {
		d := newDepot(t, tools)
		d.write(t, "depot/word", "kingfisher")
		tap := &wiretap{}
		company := func(w http.ResponseWriter, r *http.Request) {
			tap.hear(fmt.Appendln(nil, r.Method, r.Host, r.Header.Get("Proxy-Authorization")))
			if r.Method != http.MethodConnect {
				(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{}}).ServeHTTP(w, r)
				return
			}
			outer, _ := net.Dial("tcp", r.Host)
			inner, _, _ := http.NewResponseController(w).Hijack()
			defer inner.Close()
			fmt.Fprint(inner, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(outer, inner) }()
			_, _ = io.Copy(inner, outer)
		}
		listener := island.Listen(t, "127.0.0.1:3128")
		go func() { _ = http.Serve(listener, http.HandlerFunc(company)) }()
		d.env = append(d.env, "HTTPS_PROXY=http://me:hush@127.0.0.1:3128", "http_proxy=http://me:hush@127.0.0.1:3128", "NO_PROXY=.cdn.test")
		r := d.try(t, `env; for url in https://allowed.test http://allowed.test https://files.cdn.test https://other.test; do
			curl -s $url/word || true; done`, "--allow", "allowed.test,*.cdn.test")
		const credentials = " Basic bWU6aHVzaA==\n"
		if got := string(tap.heard); got != "CONNECT allowed.test:443"+credentials+"GET allowed.test"+credentials {
			t.Errorf("the proxy was asked for\n%s", got)
		}
		if strings.Count(r.stderr, "kingfisher") != 3 || strings.Contains(r.stderr, "hush") {
			t.Errorf("want three downloads, and no password inside:\n%s", r.stderr)
		}
	})
}
