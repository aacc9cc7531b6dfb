package agy

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"drawbridge/internal/delegate/agent"
	"drawbridge/internal/fault"
)

// signIn has no quick answer: only agy may look at its token, and it asks Google.
func signIn(ctx context.Context, ask agent.Ask, thorough bool) agent.SignIn {
	if !thorough {
		return agent.SignInUnknown
	}
	switch reply, err := ask(ctx, "models"); {
	case err != nil:
	case reply.Status == 0 && len(modelsIn(reply.Stdout)) > 0:
		return agent.Authenticated
	case signedOut(reply.Stderr + reply.Stdout):
		return agent.Unauthenticated
	}
	return agent.SignInUnknown
}

// A Model is one that the signed-in account may use.
type Model struct {
	ID    string `json:"id"`
	Label string `json:"label"`
}

// maxListed keeps a list within one reply.
const maxListed = 100

// Models lists the account's models.
func Models(ctx context.Context, ask agent.Ask) ([]Model, error) {
	out, err := list(ctx, ask, "models")
	if err != nil {
		return nil, err
	}
	if models := modelsIn(out); len(models) > 0 {
		return models, nil
	}
	return nil, errUnreadable("models")
}

func modelsIn(out string) (models []Model) {
	for line := range strings.Lines(out) {
		if id, label, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok && len(models) < maxListed {
			models = append(models, Model{agent.Word(id), agent.Word(strings.TrimSpace(label))})
		}
	}
	return models
}

// Agents lists the named agents that agy has outside any project.
func Agents(ctx context.Context, ask agent.Ask) ([]string, error) {
	out, err := list(ctx, ask, "--output-format", "json", "agents")
	if err != nil {
		return nil, err
	}
	var reply struct {
		Command *struct {
			Data struct {
				Agents []string `json:"agents"`
			} `json:"data"`
		} `json:"command"`
	}
	if json.Unmarshal([]byte(out), &reply) != nil || reply.Command == nil {
		return nil, errUnreadable("agents")
	}
	names := []string{}
	for _, name := range reply.Command.Data.Agents[:min(len(reply.Command.Data.Agents), maxListed)] {
		names = append(names, agent.Word(name))
	}
	return names, nil
}

func list(ctx context.Context, ask agent.Ask, args ...string) (string, error) {
	reply, err := ask(ctx, args...)
	switch {
	case err != nil || reply.Status == 0:
		return reply.Stdout, err
	case signedOut(reply.Stderr + reply.Stdout):
		return "", fault.New(fault.Unavailable, "agy is signed out").Then(signInHelp)
	}
	reason := cmp.Or(remarksIn(reply.Stderr).complaint, strings.TrimSpace(reply.Stderr))
	return "", fault.New(fault.Unavailable, "`agy %s` exited with status %d: %.500s",
		strings.Join(args, " "), reply.Status, reason).
		Then("try it in a terminal")
}

func errUnreadable(command string) error {
	return fault.New(fault.Unavailable, "`agy %s` printed no list that Drawbridge can read", command).
		Then("run it in a terminal")
}
