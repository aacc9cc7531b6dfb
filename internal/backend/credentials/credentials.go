// Package credentials reads and writes a project's .cohesivity, the file that
// holds its tenant's keys. The file is data: nothing in it is run or expanded,
// and no error repeats a value from it.
package credentials

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/sys/loopback"
	"drawbridge/internal/text/textfile"
)

// Name is the file's name, in the project's root.
const Name = ".cohesivity"

// Service is the hub of a file that names none.
const Service = "https://cohesivity.ai"

const (
	managementPrefix  = "coh_man_"
	applicationPrefix = "coh_app_"
	keyLength         = 20
	lowerAndDigits    = "abcdefghijklmnopqrstuvwxyz0123456789"
)

// A File is a parsed .cohesivity. Optional values that are not valid are empty.
type File struct {
	TenantID       string `json:"tenant_id"`
	ExpiresAt      string `json:"expires_at,omitempty"`
	Lifecycle      string `json:"tenant_lifecycle,omitempty"`
	RuntimeProfile string `json:"runtime_profile,omitempty"`
	ManagementKey  string `json:"-"`
	ApplicationKey string `json:"-"`
	HubURL         string `json:"-"` // as the file has it, which is no reason to trust it
}

// Hub is the address of the hub that the keys belong to.
func (f File) Hub() string { return cmp.Or(f.HubURL, Service) }

// String keeps the keys out of anything that prints a File.
func (f File) String() string { return "the credentials of " + f.TenantID }

// Secrets are the random parts of the keys.
func (f File) Secrets() []string {
	secrets := []string{strings.TrimPrefix(f.ManagementKey, managementPrefix), strings.TrimPrefix(f.ApplicationKey, applicationPrefix)}
	return slices.DeleteFunc(secrets, func(s string) bool { return s == "" })
}

// Text is the file's content.
func (f File) Text() string {
	var b strings.Builder
	for _, line := range [][2]string{
		{"tenant_id", f.TenantID},
		{"coh_management_key", f.ManagementKey},
		{"coh_application_key", f.ApplicationKey},
		{"expires_at", f.ExpiresAt},
		{"tenant_lifecycle", f.Lifecycle},
		{"runtime_profile", f.RuntimeProfile},
		{"hub_url", f.HubURL},
	} {
		if line[1] != "" {
			b.WriteString(line[0] + "=" + line[1] + "\n")
		}
	}
	return b.String()
}

// Parse reads lines of name=value. The first of two with one name counts, and
// other lines are ignored.
func Parse(data []byte) (File, error) {
	values := map[string]string{}
	mentionsHub := false
	for line := range strings.FieldsFuncSeq(string(textfile.Decode(data)), func(r rune) bool { return r == '\n' || r == '\r' }) {
		mentionsHub = mentionsHub || strings.Contains(strings.ToLower(line), "hub_url")
		name, value, ok := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		if _, seen := values[name]; ok && !seen {
			values[name] = bare(value)
		}
	}
	f := File{TenantID: values["tenant_id"], ManagementKey: values["coh_management_key"]}
	if words := strings.Split(f.TenantID, "-"); len(words) < 2 ||
		slices.Contains(words, "") || !only(f.TenantID, lowerAndDigits+"-") {
		return File{}, lacks("tenant_id")
	}
	if !isKey(f.ManagementKey, managementPrefix) {
		return File{}, lacks("coh_management_key")
	}
	if key := values["coh_application_key"]; isKey(key, applicationPrefix) {
		f.ApplicationKey = key
	}
	// A damaged hub_url line must not send the key to the default service.
	if mentionsHub {
		var ok bool
		f.HubURL, ok = hubURL(values["hub_url"])
		if !ok {
			return File{}, fault.New(fault.InvalidState, "%s has no valid hub_url", Name).
				Then("write it as hub_url=https://HOST on a line of its own; http is for loopback only")
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		t, err := time.Parse(layout, strings.Replace(values["expires_at"], " ", "T", 1))
		t = t.UTC()
		if err == nil && t.Year() >= 0 && t.Year() <= 9999 {
			f.ExpiresAt = t.Format("2006-01-02T15:04:05.000Z")
		}
	}
	if l := strings.ToLower(values["tenant_lifecycle"]); l == "ephemeral" || l == "claimed" {
		f.Lifecycle = l
	}
	if p := values["runtime_profile"]; len(p) <= 100 && only(p, lowerAndDigits+strings.ToUpper(lowerAndDigits)+"._-") &&
		!f.reveals(p) {
		f.RuntimeProfile = p
	}
	if f.reveals(f.TenantID) {
		return File{}, lacks("tenant_id")
	}
	return f, nil
}

// bare drops the quotes and the comment that people give a value in a .env file.
func bare(value string) string {
	value, _, _ = strings.Cut(strings.ReplaceAll(value, "\t", " "), " #")
	value, _, _ = strings.Cut(value, " ;")
	return strings.Trim(strings.TrimSpace(value), `"'`)
}

// Complete refuses a file without an application key.
func (f File) Complete() error {
	if f.ApplicationKey == "" {
		return lacks("coh_application_key")
	}
	return nil
}

// reveals reports whether a value that results show holds a key.
func (f File) reveals(value string) bool {
	return slices.ContainsFunc(append(f.Secrets(), managementPrefix, applicationPrefix, "mcp_at_", "mcp_rt_"),
		func(secret string) bool { return strings.Contains(strings.ToLower(value), secret) })
}

func lacks(name string) error {
	return fault.New(fault.InvalidState, "%s has no valid %s", Name, name).
		Then("restore the file, or move it away and create a new tenant")
}

func only(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }

func isKey(key, prefix string) bool {
	random, ok := strings.CutPrefix(key, prefix)
	return ok && len(random) == keyLength && only(random, lowerAndDigits)
}

func hubURL(value string) (string, bool) {
	value = strings.TrimRight(value, "/")
	u, err := url.Parse(value)
	if err != nil || u.User != nil || strings.ContainsAny(value, `?#"'`) ||
		strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", false
	}
	return value, loopback.OrHTTPS(u)
}
