package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"drawbridge/internal/testkit/island"
	"drawbridge/internal/testkit/pinned"
)

const (
	guardedHost  = "allowed.test"
	connections  = 300
	downloadSize = 512 << 20
)

// A match is what the referee is told. Each contender is the start of a command line.
type match struct {
	Dir        string
	Env        []string
	Rounds     int
	Contenders [2][]string
}

// A score has one contender's samples, in milliseconds.
type score struct{ Start, Connection, Download []float64 }

// guard measures the guard beside sandbox-runtime, in a network of their own.
func guard(ctx context.Context, a *arena) ([]row, error) {
	for _, program := range []string{"bwrap", "socat", "rg"} {
		if path, _ := exec.LookPath(program); path == "" {
			fmt.Fprintln(os.Stderr, "skipping guard: its peer needs", program)
			return nil, nil
		}
	}
	m, err := a.arrange(ctx)
	if err != nil {
		return nil, err
	}
	var s [2]score
	if err := playOnIsland(referee, m, &s); err != nil {
		return nil, fmt.Errorf("the referee gave no scores: %w", err)
	}
	beside := func(measure string, ours, theirs []float64, factor float64) row {
		return row{measure: measure, unit: "ms", peer: "sandbox-runtime", ours: ours, theirs: theirs, target: 1 / factor}
	}
	return []row{
		beside("guarded start", s[0].Start, s[1].Start, 8),
		beside("guarded connection", s[0].Connection, s[1].Connection, 5),
		beside("guarded download of 512 MiB", s[0].Download, s[1].Download, 5),
	}, nil
}

func (a *arena) arrange(ctx context.Context) (*match, error) {
	modules, err := pinned.SandboxRuntime.Install(ctx)
	if err != nil {
		return nil, err
	}
	bin, err := pinned.Node22.Install(ctx)
	if err != nil {
		return nil, err
	}
	project, err := a.project(ctx, 100)
	if err != nil {
		return nil, err
	}
	settings := filepath.Join(a.dir, "peer.json")
	const rules = `{"network": {"allowedDomains": ["` + guardedHost + `"], "deniedDomains": []},
		"filesystem": {"allowWrite": ["."], "denyRead": [], "denyWrite": []}}`
	return &match{project, a.env, a.rounds, [2][]string{
		{a.binary, "try", "--allow", guardedHost + ":8080", "--"},
		{filepath.Join(bin, "node"), filepath.Join(modules, ".bin", "srt"), "--settings", settings},
	}}, os.WriteFile(settings, []byte(rules), 0o600)
}

func judge(description string) error {
	var m match
	if err := json.Unmarshal([]byte(description), &m); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", island.Public+":8080")
	if err != nil {
		return err
	}
	go serveZeros(listener)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var scores [2]score
	// The first round warms the page cache, and has the tools asked for their registries.
	for round := range m.Rounds + 1 {
		for i, contender := range m.Contenders {
			start := time.Now()
			if _, err := m.run(contender, "true"); err != nil {
				return err
			}
			took := time.Since(start)
			out, err := m.run(contender, self, client)
			var connection, download float64
			if _, silent := fmt.Sscanf(out, "took %g %g", &connection, &download); silent != nil {
				return fmt.Errorf("the client gave no figures: %w\n%s", err, out)
			}
			if s := &scores[i]; round > 0 {
				s.Start = append(s.Start, took.Seconds()*1000)
				s.Connection = append(s.Connection, connection)
				s.Download = append(s.Download, download)
			}
		}
	}
	return json.NewEncoder(os.Stdout).Encode(scores)
}

// run returns what a command printed from the word "took" on, or else all of it.
func (m match) run(contender []string, command ...string) (string, error) {
	cmd := exec.Command(contender[0], slices.Concat(contender[1:], command)...)
	cmd.Dir = m.Dir
	cmd.Env = m.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out[max(0, bytes.Index(out, []byte("took "))):]), nil
}

// serveZeros answers a number with that many bytes, and waits for the other side to close.
func serveZeros(listener net.Listener) {
	zeros := make([]byte, 1<<20)
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func() {
			defer conn.Close()
			line, _ := bufio.NewReader(conn).ReadString('\n')
			size, _ := strconv.Atoi(strings.TrimSpace(line))
			for ; size > 0; size -= len(zeros) {
				_, _ = conn.Write(zeros[:min(size, len(zeros))]) // the client counts
			}
			_, _ = io.Copy(io.Discard, conn)
		}()
	}
}

// fetchThroughProxy uses tunnels, as all HTTPS does.
func fetchThroughProxy() error {
	proxy, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	if err != nil {
		return err
	}
	// The peer's relay starts beside its command.
	for began := time.Now(); fetch(proxy, 1) != nil && time.Since(began) < time.Second; {
		time.Sleep(10 * time.Millisecond)
	}
	start := time.Now()
	for range connections {
		if err := fetch(proxy, 100); err != nil {
			return err
		}
	}
	each := time.Since(start) / connections
	start = time.Now()
	if err := fetch(proxy, downloadSize); err != nil {
		return err
	}
	fmt.Println("took", each.Seconds()*1000, time.Since(start).Seconds()*1000)
	return nil
}

func fetch(proxy *url.URL, size int) error {
	conn, err := net.Dial("tcp", proxy.Host)
	if err != nil {
		return err
	}
	defer conn.Close()
	password, _ := proxy.User.Password()
	credentials := base64.StdEncoding.EncodeToString([]byte(proxy.User.Username() + ":" + password))
	const request = "CONNECT %[1]s:8080 HTTP/1.1\r\nHost: %[1]s:8080\r\nProxy-Authorization: Basic %s\r\n\r\n"
	fmt.Fprintf(conn, request, guardedHost, credentials)
	response, err := http.ReadResponse(bufio.NewReaderSize(conn, 256), nil) //nolint:bodyclose // it is the tunnel
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("no tunnel: %v: %w", response, err)
	}
	fmt.Fprintln(conn, size)
	for buffer := make([]byte, min(size, 1<<20)); size > 0; {
		n, err := conn.Read(buffer)
		if err != nil {
			return fmt.Errorf("%d bytes are missing: %w", size, err)
		}
		size -= n
	}
	return nil
}
