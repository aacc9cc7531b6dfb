package agy

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
)

// defaultLifetime is how long a sign-in waits for its code.
const defaultLifetime = 15 * time.Minute

// A Login relays agy's own sign-in, one at a time. Its zero value is ready, and
// its owner must call [Login.Cancel] before exiting.
type Login struct {
	// Lifetime is how long a sign-in waits for its code, if not [defaultLifetime].
	Lifetime time.Duration
	// Patience is how long a call waits for agy's next page; 25 s by default,
	// which leaves time for the probe within a minute.
	Patience time.Duration

	mu      sync.Mutex
	console *console
}

// A LoginStatus is where a sign-in stands.
type LoginStatus string

// The statuses.
const (
	AwaitingCode    LoginStatus = "awaiting_code"
	CodeRejected    LoginStatus = "code_rejected"
	SignedIn        LoginStatus = "signed_in"
	AlreadySignedIn LoginStatus = "already_signed_in"
	// ConsentNeeded is for a page that is the person's to answer, before any sign-in.
	ConsentNeeded LoginStatus = "consent_needed"
	// Unconfirmed is for a sign-in that a second agy process did not find.
	Unconfirmed LoginStatus = "unconfirmed"

	LoginCancelled LoginStatus = "cancelled"
	NonePending    LoginStatus = "none_pending"
)

// A LoginStep is the outcome of one call.
type LoginStep struct {
	OK        bool         `json:"ok"`
	Status    LoginStatus  `json:"status"`
	Error     string       `json:"error,omitempty"`
	URL       string       `json:"url,omitempty"`
	ExpiresAt time.Time    `json:"expires_at,omitzero"`
	Auth      agent.SignIn `json:"auth,omitempty"`
	// Consent is what agy asked of the person, and was not told.
	Consent string `json:"unanswered_consent,omitempty"`
	Note    string `json:"note,omitempty"`
	Next    string `json:"next_action,omitempty"`
}

// Start returns the URL at which the person signs in. While a sign-in is
// pending, it returns that one's.
func (l *Login) Start(ctx context.Context) (LoginStep, error) {
	c, err := l.open()
	if err != nil {
		return LoginStep{}, err
	}
	c.driver.Lock()
	defer c.driver.Unlock()
	patient, stop := l.patient(ctx)
	defer stop()
	switch p := c.reachCodePage(patient); p.kind {
	case codePage:
		return c.ask(p), nil
	case consentPage, readyPage:
		return c.confirm(ctx, p, AlreadySignedIn), nil
	}
	return LoginStep{}, c.giveUp(ctx)
}

func (l *Login) open() (_ *console, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.console == nil || !l.console.alive() {
		l.console, err = openConsole(cmp.Or(l.Lifetime, defaultLifetime))
	}
	return l.console, err
}

func (l *Login) patient(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(l.Patience, 25*time.Second))
}

func (l *Login) pending() *console {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.console == nil || !l.console.alive() {
		return nil
	}
	return l.console
}

// Pending reports whether a sign-in is waiting for its code.
func (l *Login) Pending() bool { return l.pending() != nil }

// maxCode is ample, and fits in a terminal's input queue.
const maxCode = 1000

// Submit gives agy the code that the browser showed. After a wrong one, the
// sign-in is still pending, perhaps with a new URL.
func (l *Login) Submit(ctx context.Context, code string) (LoginStep, error) {
	// Any other key could answer a page that is the person's to answer.
	code = codeIn(code)
	if !isToken(code) || len(code) > maxCode {
		return LoginStep{}, fault.New(fault.InvalidInput, "that is not an authorization code").
			Then("pass just the code from the browser: one word, which begins 4/")
	}
	c := l.pending()
	if c == nil {
		return LoginStep{}, fault.New(fault.Conflict, "no sign-in is waiting for a code: it ended, lapsed or was never begun").
			Then("call agy_login_start for a new URL")
	}
	c.driver.Lock()
	defer c.driver.Unlock()
	patient, stop := l.patient(ctx)
	defer stop()
	p := c.reachCodePage(patient)
	if p.kind == codePage {
		c.typeCode(code)
		// An Enter that arrives with the code could be taken as part of a paste.
		p = c.await(patient, codePage, errorPage, consentPage, readyPage)
		if p.kind == codePage {
			c.press("\r")
			p = c.await(patient, errorPage, consentPage, readyPage)
		}
	}
	if p.kind != errorPage {
		return c.confirm(ctx, p, SignedIn), nil
	}
	reason := "agy could not exchange the code, perhaps for want of a network"
	if p.refused {
		reason = "the code is wrong, used or expired"
	}
	p = c.reachCodePage(patient)
	if p.kind != codePage {
		c.end()
		return LoginStep{Status: CodeRejected, Error: reason, Next: "call agy_login_start for a new URL"}, nil
	}
	step := c.ask(p)
	step.OK = false
	step.Status = CodeRejected
	step.Error = reason
	return step, nil
}

// codeIn also takes the address of the page that shows the code, or the code as
// it is spelled there.
func codeIn(pasted string) string {
	pasted = strings.TrimSpace(pasted)
	if u, err := url.Parse(pasted); err == nil && u.Host != "" {
		return u.Query().Get("code")
	}
	if code, err := url.PathUnescape(pasted); err == nil {
		return code
	}
	return pasted
}

// Cancel ends a pending sign-in, and reports whether there was one.
func (l *Login) Cancel() bool {
	c := l.pending()
	if c != nil {
		c.end()
	}
	return c != nil
}

// reachCodePage goes back from an error and through the menu, pressing each key
// once, and stops at any page that is the person's.
func (c *console) reachCodePage(ctx context.Context) page {
	kinds := []pageKind{errorPage, menuPage, codePage, consentPage, readyPage}
	for {
		p := c.await(ctx, kinds...)
		if p.kind != errorPage && p.kind != menuPage {
			return p
		}
		c.press("\r")
		kinds = kinds[slices.Index(kinds, p.kind)+1:]
	}
}

func (c *console) ask(p page) LoginStep {
	return LoginStep{
		OK: true, Status: AwaitingCode, URL: p.url, ExpiresAt: c.expires.UTC().Truncate(time.Second),
		Next: "the person opens this url, signs in with their own account, and gives you the code for agy_login_submit",
	}
}

// confirm believes a second process, and not the screen. It ends the console.
func (c *console) confirm(ctx context.Context, p page, success LoginStatus) LoginStep {
	defer c.end()
	step := LoginStep{Auth: signIn(ctx, CLI.Ask, true), Consent: p.consent}
	if p.consent != "" {
		step.Next = "agy asked about " + p.consent +
			", which only the person may answer, by running `agy` in a terminal"
	}
	switch {
	case step.Auth == agent.Authenticated:
		step.OK = true
		step.Status = success
		step.Note = KeyringNote(step.Auth)
	case p.consent != "" && success == AlreadySignedIn:
		step.Status = ConsentNeeded
		step.Error = "agy asks the person something before it offers to sign in"
	default:
		step.Status = Unconfirmed
		step.Error = "a second agy process could not confirm a sign-in"
		step.Next = "check with agy_status and probe_auth; failing that, begin again, or " + byHand
	}
	return step
}

// giveUp ends a console that never asked for a code.
func (c *console) giveUp(ctx context.Context) error {
	defer c.end()
	switch {
	case ctx.Err() != nil:
		return fault.New(fault.Cancelled, "the sign-in was cancelled").Then("call agy_login_start again")
	case !c.alive():
		return fault.New(fault.Unavailable, "agy ended before it gave a sign-in URL%s", c.quote()).Then(byHand)
	}
	return fault.New(fault.Timeout, "agy gave no sign-in URL in time%s", c.quote()).Then(byHand)
}

// KeyringNote is a warning for someone whom a probe finds signed in, if a
// sandboxed run may not. It looks only at whether a token file exists.
func KeyringNote(auth agent.SignIn) string {
	userHome, err := os.UserHomeDir()
	if auth != agent.Authenticated || err != nil || runtime.GOOS != "linux" ||
		os.Getenv("GEMINI_API_KEY")+os.Getenv("AGY_ADC_AUTH") != "" {
		return ""
	}
	for _, file := range tokenFiles(userHome) {
		if _, err := os.Lstat(file); err == nil {
			return ""
		}
	}
	return "agy seems to keep its token in the desktop keyring, which a sandboxed run cannot reach; see agy_auth_help"
}
