package agystandin

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
)

type object = map[string]any

// Digest is what the stand-in answers to a prompt that is no order of its own.
func Digest(prompt string) string { return fmt.Sprintf("heard %x", sha256.Sum256([]byte(prompt))) }

// promptCut is where agy stops reading a prompt.
const promptCut = 192_000

func emit(kind string, body object) {
	must(json.NewEncoder(os.Stdout).Encode(object{"event": kind, "conversation_id": body["conversation_id"], kind: body}))
}

// takeTurn takes the prompt for an order:
//
//	write PATH TEXT   appends to a file, where ~ is the home folder
//	recall            answers with the conversation's earlier prompts
//	arguments         answers with its own
//	hang              never ends
func takeTurn(o options) int {
	if !signedIn() {
		fmt.Fprintln(os.Stderr, "Error: authentication required. Run 'agy' to log in, then retry.")
		emit("result", object{"conversation_id": "", "status": "ERROR", "error": "authentication failed or timed out"})
		return 1
	}
	var input struct{ Message struct{ Content string } }
	must(json.NewDecoder(os.Stdin).Decode(&input))
	prompt, id := input.Message.Content[:min(len(input.Message.Content), promptCut)], o.conversation

	store := func() string { return inHome(StateDir + "/conversations/" + id + ".db") }
	history, err := os.ReadFile(store())
	if err != nil {
		if id != "" {
			fmt.Fprintf(os.Stderr, "warning: conversation %q not found\n", id)
		}
		id = uuid.NewString()
	}
	prompt, _, _ = strings.Cut(prompt, "\n\n(This run is unattended.") // which is no part of the order
	must(appendTo(store(), prompt+"\n"))

	permissions := map[bool]string{true: "always-proceed", false: "request-review"}[o.skip]
	emit("init", object{"conversation_id": id, "permission_mode": permissions})
	turns := strings.Count(string(history), "\n") + 1
	step := func(n int, state, kind string, fields object) {
		fields["conversation_id"], fields["step_index"], fields["state"], fields["step_type"] = id, 3*turns+n, state, kind
		emit("step_update", fields)
	}
	step(0, "DONE", "user_input", object{})
	result := object{"conversation_id": id, "status": "SUCCESS", "usage": object{"input_tokens": 100 * turns, "output_tokens": 10 * turns}}

	answer := Digest(prompt)
	switch order, rest, _ := strings.Cut(prompt, " "); order {
	case "recall":
		answer = string(history)
	case "arguments":
		answer = strings.Join(os.Args[1:], " ")
	case "hang":
		time.Sleep(time.Hour)
	case "write":
		path, text, _ := strings.Cut(rest, " ")
		if name, ok := strings.CutPrefix(path, "~/"); ok {
			path = inHome(name)
		}
		info, state := object{"name": "write_to_file", "parameters": object{"TargetFile": path}}, "DONE"
		step(1, "ACTIVE", "tool", object{"tool_info": info})
		answer = "written"
		if !o.skip && o.mode != "accept-edits" {
			answer, result["denied_actions"] = "", []object{{"action": "write_file", "display_name": "WriteToFile"}}
			fmt.Fprintln(os.Stderr,
				`jetski: no output produced — a tool required the "write_file" permission, so it was auto-denied.`)
		} else if err := appendTo(path, text); err != nil {
			answer, state, info["error"] = "not written", "ERROR", object{"type": "TOOL_ERROR", "message": err.Error()}
		}
		step(1, state, "tool", object{"tool_info": info})
	}
	step(2, "DONE", "agent_response",
		object{"text_delta": answer, "usage": object{"input_tokens": 100, "output_tokens": 10}})
	result["response"] = answer
	if o.schema != "" {
		schema, err := os.ReadFile(o.schema)
		must(err)
		result["structured_output"] = object{"schema_bytes": len(schema)}
	}
	emit("result", result)
	return 0
}
