package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"drawbridge/internal/backend"
	"drawbridge/internal/tenant"
)

func (a *front) tenantProvision() *cobra.Command {
	var configuration string
	cmd := &cobra.Command{
		Use: "provision RESOURCE...", Short: "Add resources, such as postgres, object-storage, social-login or inbox",
		RunE: func(cmd *cobra.Command, names []string) error {
			args, err := provisionArguments(names, configuration)
			if err != nil {
				return err
			}
			return a.onTenant(func(ctx context.Context, t *tenant.Tenant) error {
				result, err := t.Provision(ctx, args)
				if err != nil {
					return err
				}
				return a.showProvisioned(args, result)
			})(cmd, names)
		},
	}
	cmd.Flags().StringVar(&configuration, "configuration", "", "give one resource the settings in this `JSON` object")
	return cmd
}

// provisionArguments holds a command line to the tool's rules.
func provisionArguments(names []string, configuration string) (backend.Arguments, error) {
	call := struct {
		Confirmed     bool            `json:"confirmed"`
		Resource      string          `json:"resource,omitempty"`
		Resources     []string        `json:"resources,omitempty"`
		Configuration json.RawMessage `json:"configuration,omitempty"`
	}{Confirmed: true, Configuration: json.RawMessage(configuration)}
	switch {
	case len(names) == 0:
		return backend.Arguments{}, usagef("name a resource, such as sqlite or object-storage")
	case len(names) == 1:
		call.Resource = names[0]
	case configuration != "":
		return backend.Arguments{}, usagef("--configuration goes with one resource")
	default:
		call.Resources = names
	}
	raw, err := json.Marshal(call)
	if err != nil {
		return backend.Arguments{}, usagef("--configuration is not JSON")
	}
	args, err := backend.Named(backend.Provision).Parse(raw)
	if err != nil {
		return args, usageError{err}
	}
	return args, nil
}

func (a *front) showProvisioned(args backend.Arguments, result json.RawMessage) error {
	type outcome struct {
		Resource, Status, Message, Error string
		Success                          *bool
		EdgeURL                          string `json:"edge_url"`
		DeploymentURL                    string `json:"deployment_url"`
		LoginURL                         string `json:"login_url"`
	}
	var out struct {
		Result struct {
			outcome
			Results []outcome
		}
	}
	unknownShape := json.Unmarshal(result, &out) != nil
	outcomes := out.Result.Results
	if len(outcomes) == 0 {
		out.Result.Resource = strings.Join(args.Resources, ", ")
		outcomes = []outcome{out.Result.outcome}
	}
	var rows [][]string
	var failures []error
	for _, o := range outcomes {
		if o.Error != "" || o.Success != nil && !*o.Success {
			failures = append(failures, fmt.Errorf("%s was not provisioned: %s", o.Resource, cmp.Or(o.Message, o.Error, "the hub gave no reason")))
			continue
		}
		if o.Message != "" {
			say("%s: %s", o.Resource, o.Message)
		}
		rows = append(rows, []string{o.Resource, o.Status, cmp.Or(o.DeploymentURL, o.LoginURL, o.EdgeURL)})
	}
	if a.json || unknownShape {
		failures = append(failures, printJSON(result))
	} else if len(rows) > 0 {
		failures = append(failures, printTable("RESOURCE STATUS URL", rows))
		hint("`drawbridge tenant env` gives your app its connection settings")
	}
	return errors.Join(failures...)
}
