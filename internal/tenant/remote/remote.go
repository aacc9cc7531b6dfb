// Package remote is the HTTP client for a hub. It knows a fixed set of routes,
// follows no redirect and repeats no request. Its errors are [*backend.Failure]
// values without keys; its answers are as the hub sent them, and need filtering.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"drawbridge/internal/backend"
	"drawbridge/internal/sys/version"
)

// Limits on one request.
const (
	Timeout    = 30 * time.Second
	MaxAnswer  = 2 << 20
	maxMessage = 1000 // characters of a hub's error that are passed on
)

// A Client talks to one hub.
type Client struct {
	URL     string        // with no slash at the end
	Bearer  string        // a management key, an account's access token, or nothing
	Secrets []string      // more that must not come back in an error
	Timeout time.Duration // zero means [Timeout]
}

// Hide replaces the client's own secrets in text, in any case, and with any of
// their characters escaped as in JSON or a URL.
func (c Client) Hide(text string) string {
	for _, secret := range append([]string{c.Bearer}, c.Secrets...) {
		if secret == "" {
			continue
		}
		pattern := []byte("(?i)")
		for _, r := range secret {
			pattern = fmt.Appendf(pattern, `(?:\x{%x}|%%%02[1]x|\\+u%04[1]x)`, r)
		}
		text = regexp.MustCompile(string(pattern)).ReplaceAllLiteralString(text, "[redacted]")
	}
	return text
}

// A bare transport follows no redirect, and retries only on a reused connection.
func transport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
}

func (c Client) send(ctx context.Context, method, path, accept string, body any) ([]byte, error) {
	var payload []byte
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Timeout, Timeout))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(payload))
	if err != nil {
		return nil, c.fail("has an address that is not a URL; correct it")
	}
	req.Header.Set("Accept", accept)
	req.Header.Set("User-Agent", "drawbridge/"+version.Number)
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.Bearer != "" {
		req.Header.Set("Authorization", "Bearer "+c.Bearer)
	}
	resp, err := transport().RoundTrip(req)
	if err != nil {
		return nil, c.broken(ctx, err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, MaxAnswer+1))
	switch {
	case resp.StatusCode/100 != 2:
		return nil, c.refused(resp, answer)
	case err != nil:
		return nil, c.broken(ctx, err)
	case len(answer) > MaxAnswer:
		return nil, c.fail("sent an answer over the limit of 2 MiB; tell whoever runs it")
	}
	return answer, nil
}

func (c Client) fail(format string, args ...any) *backend.Failure {
	return backend.Fail(backend.OperationFailed, "the hub at %s %s", c.URL, fmt.Sprintf(format, args...))
}

func (c Client) nonsense() error {
	return c.fail("sent an answer that is not a hub's; check the address, or try again later")
}

// broken does not quote err, which may quote what the hub sent.
func (c Client) broken(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return backend.Fail(backend.OperationFailed, "the call was cancelled")
	}
	if ctx.Err() != nil {
		return c.fail("did not answer within %s, and may still carry out the request; try again later",
			cmp.Or(c.Timeout, Timeout))
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return c.fail("has a certificate that this computer does not trust; tell whoever runs it")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return c.fail("cannot be reached; check that it is running, and your network")
	}
	return c.fail("broke off, or did not answer in HTTP; check the address, or try again later")
}

func (c Client) refused(resp *http.Response, answer []byte) error {
	f := c.fail("answered HTTP %d; check the address, or try again later", resp.StatusCode)
	said := c.message(answer)
	switch {
	case resp.StatusCode/100 == 3:
		f = c.fail("answered with a redirect, which is never followed; check the address")
	case resp.StatusCode == http.StatusTooManyRequests:
		wait := "later"
		if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16); err == nil {
			wait = fmt.Sprintf("in %d seconds", seconds)
		}
		f = c.fail("is limiting requests; try again %s", wait)
		if said != "" {
			f.Message += " (" + said + ")"
		}
	case said != "":
		f.Message = said
	}
	f.HTTPStatus = resp.StatusCode
	var refusal struct{ Error string }
	if json.Unmarshal(answer, &refusal) == nil && backend.IsSlug(strings.ReplaceAll(refusal.Error, "_", "-")) {
		f.Refusal = c.Hide(refusal.Error)
	}
	return f
}

// message finds the text of an error answer, and makes it safe to show.
func (c Client) message(answer []byte) string {
	var outer, inner struct {
		Message string          `json:"message"`
		Error   json.RawMessage `json:"error"`
	}
	var code string
	// Each leaves its target empty if the answer has another shape.
	_ = json.Unmarshal(answer, &outer)
	_ = json.Unmarshal(outer.Error, &inner)
	_ = json.Unmarshal(outer.Error, &code)
	text := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		} else if !unicode.IsPrint(r) {
			return -1
		}
		return r
	}, cmp.Or(outer.Message, inner.Message, code))
	// Text applies the last scan, which also sees encoded keys.
	var shown backend.Failure
	_ = json.Unmarshal([]byte((&backend.Failure{Message: c.Hide(backend.Scrub(text))}).Text()), &shown)
	return fmt.Sprintf("%.*s", maxMessage, strings.TrimSpace(shown.Message))
}
