package vendorcli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// A model serves every CLI's API from one script.
type model struct {
	t       *testing.T
	script  atomic.Pointer[func(Request) Step]
	replies atomic.Int64
}

// An event is one server-sent event. Some APIs leave theirs unnamed.
type event struct{ name, data string }

func (m *model) handler() http.Handler {
	mux := http.NewServeMux()
	for _, cli := range installed {
		mux.HandleFunc(cli.route, func(w http.ResponseWriter, r *http.Request) { m.serve(cli, w, r) })
	}
	return mux
}

func (m *model) serve(cli *CLI, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the CLI was stopped in mid-request
	}
	step, err := m.next(cli, r.Header, body)
	if err != nil {
		m.t.Errorf("request from %s to %s: %v", cli.Name, r.URL.Path, err)
		step = Fail(http.StatusBadRequest)
	}
	if failure, ok := step.(fail); ok {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After-Ms", "1") // for a CLI whose retries cannot be turned off
		w.WriteHeader(failure.status)
		fmt.Fprint(w, marshal(object{"type": "error", "error": object{
			"type": "scripted_error", "code": failure.status, "message": http.StatusText(failure.status),
		}}))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range cli.encode(fmt.Sprint(m.replies.Add(1)), step) {
		if e.name != "" {
			fmt.Fprintf(w, "event: %s\n", e.name)
		}
		fmt.Fprintf(w, "data: %s\n\n", e.data)
	}
}

func (m *model) next(cli *CLI, header http.Header, body []byte) (Step, error) {
	x, err := cli.decode(body)
	if err != nil {
		return nil, err
	}
	if x.aside {
		return Say("Scripted"), nil
	}
	script := m.script.Load()
	if script == nil {
		return nil, fmt.Errorf("no script to answer %q; call World.Script first", x.Prompt)
	}
	x.CLI = cli
	x.Header = header
	x.Body = string(body)
	return (*script)(x.Request), nil
}

// An exchange is a Request under construction, one message at a time.
type exchange struct {
	Request
	// aside marks a CLI's own housekeeping, such as asking for a title, which
	// must not use up a step of the script.
	aside bool
}

func (x *exchange) addPrompt(s text) {
	x.Prompt = string(s)
	x.Results = nil
	x.addOther(s)
}

func (x *exchange) addResult(s text) {
	x.Results = append(x.Results, string(s))
	x.addOther(s)
}

func (x *exchange) addOther(s text) { x.Conversation += string(s) + "\n" }

// text is message content, which the APIs give as a string or a list of parts.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct{ Text string }
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var lines []string
	for _, part := range parts {
		if part.Text != "" {
			lines = append(lines, part.Text)
		}
	}
	*t = text(strings.Join(lines, "\n"))
	return nil
}

// typed returns an event that carries its name in its data too.
func typed(name string, data object) event {
	data["type"] = name
	return event{name, marshal(data)}
}

// marshal panics on failure, as only a mistake in a test can cause one.
func marshal(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
