package agystandin

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"
)

type terminal struct{ keys *bufio.Reader }

// interact shows the sign-in screens. Like agy, it never ends by itself.
func interact() int {
	if _, err := term.MakeRaw(int(os.Stdin.Fd())); err != nil || has(NoTerminal) {
		fmt.Println("bubbletea: could not open TTY")
		return 0
	}
	lock := Lock(os.Getenv("HOME"))
	must(lock.Lock())
	defer lock.Close()
	t := terminal{bufio.NewReader(os.Stdin)}
	// Nothing is drawn until the terminal has said what it is.
	fmt.Print("\x1b[?1049h\x1b[c")
	t.until('c')
	draw("Welcome to the Antigravity CLI. You are currently not signed in.", "Signing in...")
	time.Sleep(200 * time.Millisecond)
	switch {
	case has(Mute):
		t.leaveToThePerson()
	case has(TermsFirst):
		draw(terms...)
		t.leaveToThePerson()
	case !signedIn():
		for !t.signIn() {
			t.key()
		}
	}
	switch {
	case has(Colours):
		draw("Choose your color scheme", "> terminal", "  light")
	case has(Terms):
		draw(terms...)
	case has(Trust):
		draw("Do you trust the contents of this project?", "> Yes, I trust this folder", "  No, exit")
	default:
		draw(">", "? for shortcuts")
	}
	t.leaveToThePerson()
	return 0
}

var terms = []string{"Terms of Service & Data Use", "[x] Share my data", "[Previous] [Done]"}

func draw(rows ...string) { fmt.Print("\x1b[H\x1b[J " + strings.Join(rows, "\r\n ")) }

func (t terminal) key() byte {
	key, err := t.keys.ReadByte()
	if err != nil {
		syscall.Exit(1)
	}
	return key
}

func (t terminal) until(key byte) {
	for t.key() != key {
		continue
	}
}

func (t terminal) leaveToThePerson() {
	for {
		must(appendTo(inHome(AnswersFile), string(t.key())))
	}
}

// signIn goes from the menu to a token, or to the page of an error.
func (t terminal) signIn() bool {
	draw("Select login method:", "> 1. Google OAuth", "  2. Use a Google Cloud project")
	t.until('\r')
	showURL()
	var code []byte
	for key := t.key(); key != '\r'; key = t.key() {
		code = append(code, key)
		fmt.Printf("%c\x1b[7m \x1b[m\b", key) // the echo is in pieces, between drawings of the cursor
	}
	if string(code) != Code {
		draw(`Got an error: token exchange failed: oauth2: "invalid_grant" for `+string(code),
			"Press any key to go back.")
		return false
	}
	if !has(Forgetful) {
		must(appendTo(inHome(TokenFile), Token))
	}
	return true
}

func showURL() {
	url := "https://accounts.google.com/o/oauth2/auth?access_type=offline&client_id=stand-in&code_challenge=" +
		rand.Text() +
		"&code_challenge_method=S256&prompt=consent&redirect_uri=https%3A%2F%2Fantigravity.google%2Foauth-callback&response_type=code&scope=" +
		strings.Repeat("https%3A%2F%2Fscopes.invalid%2Fauth%2Fone-of-seven-long-scopes+", 6) +
		"openid&state=" + rand.Text()
	must(os.WriteFile(inHome(URLFile), []byte(url), 0o600))
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	must(err)
	if has(Narrow) {
		width = 80
	}
	before, after := "Open the URL below in your browser:", "After authenticating, copy the code displayed in the browser and paste it below:"
	if has(Local) {
		before, after = "Your browser should open automatically. If not:", "If you aren't automatically redirected, paste the authorization code below:"
	}
	rule, shown := strings.Repeat("─", width-2), url
	if has(Hyperlink) {
		shown = url[:60]
	}
	rows := []string{before, "Copy and paste the URL or click on the link below:", rule}
	for piece := range slices.Chunk([]byte(shown), width-2) {
		rows = append(rows, string(piece))
	}
	rows = append(rows, rule)
	if has(Hyperlink) {
		rows = append(rows, "\x1b]8;;"+url+"\a→ Click here to authenticate\x1b]8;;\a")
	}
	draw(append(rows, after, "authorization code...\r ")...)
}
