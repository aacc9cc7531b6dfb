// Package agystandin imitates agy, which tests cannot install or sign in to.
//
// A test binary that links this package is the stand-in when it is started
// under the name agy. It follows published descriptions of agy's flags, stream
// and screens, so it shows that Drawbridge fits those, and nothing more.
package agystandin

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"drawbridge/internal/testkit"
)

// What the stand-in says and accepts.
const (
	Version = "1.5.10"
	Code    = "4/0AStandInCode-that_signs-in"
	Token   = "stand-in-refresh-material"
)

// Its files, relative to the home folder.
const (
	StateDir  = ".gemini/antigravity-cli"
	TokenFile = StateDir + "/antigravity-oauth-token"
	// URLFile has the sign-in URL that it showed last.
	URLFile = "standin-url"
	// AnswersFile has each key that was pressed on a page that is the person's.
	AnswersFile = "standin-answers"
	lockFile    = "standin-lock"
)

// QuirksVariable lists, with commas, how the stand-in is to vary.
const QuirksVariable = "AGY_STANDIN"

// The quirks.
const (
	Hyperlink  = "hyperlink"   // the URL is also a terminal hyperlink, and is shown shortened
	Narrow     = "narrow"      // the URL is wrapped, however wide the terminal
	Local      = "local"       // the wording is that of a machine with a browser
	Colours    = "colours"     // a sign-in is followed by the choice of a colour scheme
	Terms      = "terms"       // or by the terms
	Trust      = "trust"       // or by the question of trust in the folder
	TermsFirst = "terms-first" // the terms come before the menu
	Forgetful  = "forgetful"   // a good code leaves no token
	NoTerminal = "no-terminal" // it gives up at once, with status 0
	Mute       = "mute"        // it never gets past its welcome
)

func has(quirk string) bool {
	return slices.Contains(strings.Split(os.Getenv(QuirksVariable), ","), quirk)
}

// Install puts the stand-in in dir, and returns its path.
func Install(t testing.TB, dir string) string {
	t.Helper()
	path := filepath.Join(dir, "agy")
	testkit.CopySelf(t, path)
	return path
}

// Lock returns the lock that an interactive stand-in holds for as long as it lives.
func Lock(home string) *flock.Flock { return flock.New(filepath.Join(home, lockFile)) }

func init() {
	if filepath.Base(os.Args[0]) == "agy" {
		syscall.Exit(run())
	}
}

type options struct {
	input, output, conversation, mode, schema string
	skip                                      bool
}

func run() int {
	var o options
	flags := flag.NewFlagSet("agy", flag.ExitOnError)
	version := flags.Bool("version", false, "")
	flags.StringVar(&o.input, "input-format", "text", "")
	flags.StringVar(&o.output, "output-format", "text", "")
	flags.StringVar(&o.conversation, "conversation", "", "")
	flags.StringVar(&o.mode, "mode", "", "")
	flags.StringVar(&o.schema, "json-schema", "", "")
	flags.BoolVar(&o.skip, "dangerously-skip-permissions", false, "")
	flags.Duration("print-timeout", 0, "")
	for _, name := range []string{"model", "effort", "agent", "add-dir"} {
		flags.String(name, "", "")
	}
	for _, name := range []string{"sandbox", "disable-slash-commands"} {
		flags.Bool(name, false, "")
	}
	_ = flags.Parse(os.Args[1:]) // it exits with status 2

	switch command := strings.Join(flags.Args(), " "); {
	case *version:
		fmt.Println(Version)
	case command == "models" && !signedIn():
		fmt.Fprintln(os.Stderr, "Fetching available models...\nPlease sign in to view available models")
		return 1
	case command == "models":
		fmt.Fprintln(os.Stderr, "Fetching available models...")
		fmt.Print("swift-low\tSwift (Low)\ndeep-high\tDeep (High)\n")
	case command == "agents" && o.output == "json":
		fmt.Println(`{"status":"SUCCESS","command":{"data":{"agents":["reviewer"]}}}`)
	case len(os.Args) == 1:
		return interact()
	case command == "" && o.input == "stream-json" && o.output == "stream-json":
		return takeTurn(o)
	default:
		fmt.Fprintln(os.Stderr, "unexpected arguments:", os.Args[1:])
		return 2
	}
	return 0
}

func inHome(name string) string { return filepath.Join(os.Getenv("HOME"), name) }

func signedIn() bool {
	token, _ := os.ReadFile(inHome(TokenFile))
	return strings.HasPrefix(string(token), Token)
}

func appendTo(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(text)
	return err
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
