package agy

import (
	"net/url"
	"slices"
	"strings"

	"drawbridge/internal/delegate/agent"
)

// A page is what agy's screen shows, reduced so that it cannot hold a code.
type page struct {
	kind    pageKind
	url     string // of a codePage
	consent string // what a consentPage asks
	refused bool   // an errorPage says that the code itself was bad
}

type pageKind int

const (
	// otherPage takes in "not signed in", which a signed-in launch flashes too.
	otherPage pageKind = iota
	menuPage
	codePage
	errorPage
	consentPage
	readyPage
)

const signInPage = "https://accounts.google.com/"

func (s *screen) page() page {
	text := s.text()
	switch {
	case agent.Mentions(text, "press any key to go back"):
		s.link = "" // the next try has a link of its own
		return page{kind: errorPage, refused: agent.Mentions(text, "invalid_grant")}
	case agent.Mentions(text, "choose your color scheme"):
		return page{kind: consentPage, consent: "a colour scheme"}
	case agent.Mentions(text, "trust this folder"):
		return page{kind: consentPage, consent: "whether to trust a folder"}
	case agent.Mentions(text, "? for shortcuts"):
		return page{kind: readyPage}
	case agent.Mentions(text, "paste it below", "paste the authorization code"):
		// The prompt is drawn after the URL, which is therefore whole.
		for _, address := range []string{s.link, joinURL(s.lines())} {
			if u, err := url.Parse(address); err == nil && u.Query().Get("state") != "" {
				return page{kind: codePage, url: address}
			}
		}
	case agent.Mentions(text, "select login method") && agent.Mentions(text, "1. google oauth"):
		return page{kind: menuPage}
	case agent.Mentions(text, "terms of service", "terms of use", "data use"):
		return page{kind: consentPage, consent: "Google's terms and data sharing"}
	}
	return page{}
}

// text is the screen's words on one line, without the rules that frame them.
func (s *screen) text() string {
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.Join(s.lines(), " "), "─", "")), " ")
}

// joinURL undoes the wrapping of the sign-in URL over several rows.
func joinURL(lines []string) string {
	start := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, signInPage) })
	if start < 0 {
		return ""
	}
	rows := lines[start:]
	if end := slices.IndexFunc(rows, func(row string) bool { return !isToken(row) }); end >= 0 {
		rows = rows[:end]
	}
	return strings.Join(rows, "")
}

// isToken reports whether text is one run of printable ASCII.
func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}
