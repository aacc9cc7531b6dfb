package backend

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"
)

// Limits on arguments.
const (
	MaxFeedback  = 20000 // UTF-16 units, before trimming
	MaxResources = 16

	minIdempotencyKey = 8
	maxIdempotencyKey = 128
)

// Arguments are those of any tool, checked by [Tool.Parse].
type Arguments struct {
	ProjectRoot    string // the local server's way to name a tenant
	TenantID       string
	ManagementKey  string
	IdempotencyKey string

	// Resources holds one name or more, and Bulk says that they came as a list.
	Resources      []string
	Bulk           bool
	Configurations map[string]json.RawMessage // objects, by resource

	Feedback string // trimmed
	Page     string // the path of the document that was asked for
}

// Parse checks a call's arguments. Its error is a [*Failure], which repeats no
// value, since any may be a key.
func (t Tool) Parse(raw json.RawMessage) (Arguments, error) {
	var args Arguments
	var given map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return args, Fail(CallFailed, "the arguments must be a JSON object")
	}
	if err := t.checkNames(given); err != nil {
		return args, err
	}
	var resource, document, offering string
	for _, s := range []struct {
		name string
		into *string
	}{
		{"project_root", &args.ProjectRoot},
		{TenantID.Name, &args.TenantID},
		{ManagementKey.Name, &args.ManagementKey},
		{IdempotencyKey.Name, &args.IdempotencyKey},
		{"feedback", &args.Feedback},
		{"resource", &resource},
		{"document", &document},
		{"offering", &offering},
	} {
		if value, ok := given[s.name]; ok && (json.Unmarshal(value, s.into) != nil || *s.into == "") {
			return args, Fail(CallFailed, "%s must be a string that is not empty", s.name)
		}
	}
	var err error
	switch t.Name {
	case CreateTenant:
		err = CheckIdempotencyKey(args.IdempotencyKey, slices.Contains(t.Input, SecretIdempotencyKey))
	case Provision:
		err = args.setResources(resource, given)
	case GiveFeedback:
		args.Feedback, err = trimFeedback(args.Feedback)
	case Documentation:
		args.Page, err = page(document, offering)
	}
	return args, err
}

func (t Tool) checkNames(given map[string]json.RawMessage) error {
	var known []string
	for _, f := range t.Input {
		known = append(known, f.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) {
			return Fail(CallFailed, "%s takes no argument %.64q; it takes %s", t.Name, name, strings.Join(known, ", "))
		}
	}
	if t.NeedsConfirmation() && string(given[Confirmed.Name]) != "true" {
		return Fail(CallFailed, "%s needs confirmed: true; ask the person, then call it again", t.Name)
	}
	for _, f := range t.Input {
		if f.Required && given[f.Name] == nil {
			return Fail(CallFailed, "%s needs the argument %s", t.Name, f.Name)
		}
	}
	return nil
}

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func only(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }

// CheckIdempotencyKey says why a key will not do. A secret one stands in for an account.
func CheckIdempotencyKey(key string, secret bool) error {
	switch {
	case key == "":
		return nil
	case secret && !roomFor128Bits(key):
		return Fail(CallFailed, "idempotency_key gives access to the tenant, so it must hold at least 128 random bits: 32 hex digits or 22 base64url characters; make one with openssl rand -hex 16, or leave it out")
	case len(key) < minIdempotencyKey || len(key) > maxIdempotencyKey || !only(key, digits+lower+upper+"_-"):
		return Fail(CallFailed, "idempotency_key must be %d to %d letters, digits, dashes and underscores",
			minIdempotencyKey, maxIdempotencyKey)
	}
	return nil
}

// roomFor128Bits cannot tell whether a key is random. It refuses what is too
// short for its alphabet, or plainly repetitive.
func roomFor128Bits(key string) bool {
	distinct := slices.Compact(slices.Sorted(slices.Values([]byte(key))))
	if len(distinct) < 7 {
		return false
	}
	if bare := strings.ReplaceAll(key, "-", ""); only(bare, digits+"abcdefABCDEF") {
		// A UUID spends six of its 128 bits on its version and variant.
		isUUID := len(key) == 36 && len(bare) == 32
		return len(bare) >= 32 && !isUUID
	}
	if key == strings.ToLower(key) || key == strings.ToUpper(key) {
		return len(key) >= 25
	}
	return len(key) >= 22
}

// IsSlug reports whether name can be an offering's.
func IsSlug(name string) bool {
	return name != "" && len(name) <= 64 && name[0] != '-' && only(name, lower+digits+"-")
}

func (a *Arguments) setResources(single string, given map[string]json.RawMessage) error {
	list, one, many := given["resources"], given["configuration"], given["configurations"]
	a.Bulk = list != nil
	switch {
	case a.Bulk == (single != ""):
		return Fail(CallFailed, "give either resource or resources")
	case a.Bulk && one != nil, !a.Bulk && many != nil:
		return Fail(CallFailed, "configuration goes with resource, and configurations with resources")
	case !a.Bulk:
		a.Resources = []string{single}
		if one != nil {
			a.Configurations = map[string]json.RawMessage{single: one}
		}
	case json.Unmarshal(list, &a.Resources) != nil || len(a.Resources) == 0 || len(a.Resources) > MaxResources:
		return Fail(CallFailed, "resources must be a list of 1 to %d names", MaxResources)
	case many != nil && (!isObject(many) || json.Unmarshal(many, &a.Configurations) != nil):
		return Fail(CallFailed, "configurations must be an object with a member for each resource that has one")
	}
	for i, name := range a.Resources {
		if !IsSlug(name) {
			return Fail(CallFailed, "a resource's name is up to 64 lower-case letters, digits and dashes; the offerings document lists them")
		}
		if slices.Contains(a.Resources[:i], name) {
			return Fail(CallFailed, "resources names %s twice", name)
		}
	}
	for name, configuration := range a.Configurations {
		if !slices.Contains(a.Resources, name) {
			return Fail(CallFailed, "configurations has %.64q, which is not in resources", name)
		}
		if !isObject(configuration) {
			return Fail(CallFailed, "the configuration of %s must be an object", name)
		}
	}
	return nil
}

func isObject(value json.RawMessage) bool {
	return bytes.HasPrefix(bytes.TrimSpace(value), []byte("{"))
}

func trimFeedback(feedback string) (string, error) {
	if n := len(utf16.Encode([]rune(feedback))); n > MaxFeedback {
		return "", Fail(CallFailed, "feedback has %d characters, and the limit is %d; shorten it", n, MaxFeedback)
	}
	feedback = strings.TrimSpace(feedback)
	if feedback == "" {
		return "", Fail(CallFailed, "feedback is blank")
	}
	return feedback, nil
}

func page(document, offering string) (string, error) {
	if document == "offering" {
		if !IsSlug(offering) {
			return "", Fail(CallFailed, "offering must be a name from the offerings document")
		}
		return "/offerings/" + offering, nil
	}
	if offering != "" {
		return "", Fail(CallFailed, `offering goes only with document: "offering"`)
	}
	switch document {
	case "docs", "onboarding", "pricing", "offerings":
		return "/" + document, nil
	case "quick-reference":
		return "/llms.txt", nil
	case "full-reference":
		return "/llms-full.txt", nil
	}
	return "", Fail(CallFailed,
		"document must be docs, quick-reference, full-reference, onboarding, pricing, offerings or offering")
}

// SignedInPath is a hub's page for a browser whose app has got its tokens.
const SignedInPath = "/oauth/signed-in"

// IsPage reports whether a path is that of one of a hub's public documents.
func IsPage(path string) bool {
	offering, isOffering := strings.CutPrefix(path, "/offerings/")
	return isOffering && IsSlug(offering) || slices.Contains(Pages(), path)
}

// Pages lists the paths of those that every hub has.
func Pages() []string {
	return []string{"/docs", "/llms.txt", "/llms-full.txt", "/onboarding", "/pricing", "/offerings"}
}

// ReadKeys is how the examples on those pages get their keys, and ReadBranchKey how they do in a guarded view.
const (
	ReadKeys = `MANAGEMENT_KEY=$(sed -n 's/^coh_management_key=//p' .cohesivity)
APPLICATION_KEY=$(sed -n 's/^coh_application_key=//p' .cohesivity)`
	ReadBranchKey = `APPLICATION_KEY=$(sed -n 's/^` + KeySetting + `=//p' .env.local)`
)
