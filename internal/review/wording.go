package review

import (
	"html/template"
	"strings"
	"time"

	"drawbridge/internal/secret"
	"drawbridge/internal/text/diff"
	"drawbridge/internal/text/human"
)

func ago(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return human.Count(int(d.Minutes()), "minute") + " ago"
	case d < 48*time.Hour:
		return human.Count(int(d.Hours()), "hour") + " ago"
	default:
		return human.Count(int(d.Hours()/24), "day") + " ago"
	}
}

// message escapes a message, and sets what stands between backticks as code.
func message(text string) template.HTML {
	var b strings.Builder
	parts := strings.Split(diff.Visible(secret.Redact(text)), "`")
	for i, part := range parts {
		part = template.HTMLEscapeString(part)
		switch {
		case i%2 == 0:
			b.WriteString(part)
		case i == len(parts)-1:
			b.WriteString("`" + part)
		default:
			b.WriteString("<code>" + part + "</code>")
		}
	}
	return template.HTML(b.String()) //nolint:gosec // every part is escaped above
}
