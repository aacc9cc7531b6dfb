package turn

import (
	"drawbridge/internal/fault"
	"drawbridge/internal/gate"
	"drawbridge/internal/gate/policy"
	"drawbridge/internal/network"
	"drawbridge/internal/sandbox/view"
	"drawbridge/internal/text/clip"
	"drawbridge/internal/workspace"
)

// guardFor turns the guard on if the person's config or the real project's asks for it.
func guardFor(w *workspace.Workspace, asked network.Guard) (network.Guard, error) {
	config, err := w.Home().Config()
	if err != nil {
		return asked, err
	}
	rules, err := policy.Load(w)
	if err != nil {
		return asked, err
	}
	return asked.After(network.GuardIf(config.Sandbox.Guard || rules.Guard)), nil
}

var errGuardInPlace error = fault.New(fault.InvalidInput,
	"the guard is on, and with isolation off nothing could enforce it").
	Then("use another isolation; `drawbridge guard` says where the guard is set")

// checkGuard refuses to join a running view that is not held to what the new command asks for.
func checkGuard(g *gate.Gate, visit view.Visit, asked network.Guard) error {
	has := visit.Guard()
	wanted, err := guardFor(g.Workspace, asked.After(has))
	id := clip.ID(visit.Layout().ViewID)
	switch {
	case err != nil:
		return err
	case wanted.Mode != has.Mode:
		return fault.New(fault.Conflict, "view %s is running with its network %s, which cannot become %s meanwhile",
			id, visit.Report().Network.Mode, wanted.Mode).Then("wait for it to end")
	case len(wanted.Allow) > len(has.Allow):
		return fault.New(fault.Conflict, "view %s is running, and what joins it has the rules of the first", id).
			Then("`drawbridge guard allow HOST` takes effect in running views")
	}
	return nil
}
