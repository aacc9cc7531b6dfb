package secret

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// IsDotenv reports whether a file's name is that of one with an app's variables.
func IsDotenv(name string) bool {
	base := trimBackupSuffix(strings.ToLower(path.Base(name)))
	return isDotenv(base) || base == ".envrc" || strings.HasPrefix(base, ".dev.vars")
}

// MaskPrefix begins each mask, and PassPrefix one that opens a view's branch. [MaskDigits] hexadecimal digits follow.
const (
	MaskPrefix = "drawbridge-masked-"
	PassPrefix = "drawbridge-branch-"
	MaskDigits = 16
)

// HasMask reports whether content holds a mask.
func HasMask(content []byte) bool {
	return bytes.Contains(content, []byte("drawbridge-")) && dotenvSyntax().mask.Match(content)
}

var dotenvSyntax = sync.OnceValue(func() (s struct{ entry, password, opaque, harmless, mask *regexp.Regexp }) {
	// Its groups are the name, and then the value in one of its four forms.
	// A comment counts, since old keys end up there.
	// Text that is pasted from a page may have other spaces than the plain one.
	s.entry = regexp.MustCompile(`\A[\p{Zs}\t#]*(?:export[\p{Zs}\t]+)?([\w.-]+)[\p{Zs}\t]*[=:][\p{Zs}\t]*` +
		`(?:"((?:[^"\\]|\\(?s:.))*)"|'([^']*)'|` + "`([^`]*)`" + `|([^\r\n]*?)(?:[ \t]+#[^\r\n]*)?[ \t]*(?:[\r\n]|\z))`)
	s.password = regexp.MustCompile(`://[^:/@\s]*:([^@\s]+)@`)
	s.opaque = regexp.MustCompile(`[\w+-]*[[:alnum:]]{20,}[\w+/=-]*`)
	s.harmless = regexp.MustCompile(`\A(?i:|true|false|\$\{\w+\})\z`)
	s.mask = regexp.MustCompile(`(?:` + MaskPrefix + `|` + PassPrefix + `)[0-9a-f]{16}`)
	return s
})

// A Dotenv knows which entries of a dotenv file hold secrets, and how each looks with them masked.
//
// It only ever exchanges whole entries. So a mask that a command has copied to
// another variable stays a mask, and cannot carry the real value there.
type Dotenv struct{ masked, unmasked map[string]string }

// ReadDotenv finds a file's secrets. It errs on the side of masking, since a mask
// that was not needed costs little. digest gives a value's digits, and must not give the value away.
func ReadDotenv(text string, digest func(string) string) Dotenv {
	mask := func(value string) string { return MaskPrefix + digest(value)[:MaskDigits] }
	values := looseSecrets(text)
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, mask(value))
	}
	loose := strings.NewReplacer(pairs...)
	d := Dotenv{map[string]string{}, map[string]string{}}
	rewriteEntries(text, func(entry string, start, end int) string {
		places := passwordsIn(entry)
		if start < end {
			places = [][]int{{start, end}}
		}
		masked, done := "", 0
		for _, at := range places {
			masked += loose.Replace(entry[done:at[0]]) + mask(entry[at[0]:at[1]])
			done = at[1]
		}
		masked += loose.Replace(entry[done:])
		if masked != entry {
			d.masked[entry] = masked
			d.unmasked[masked] = entry
		}
		return entry
	})
	return d
}

// Replace shows another value in each entry for which other gives one. The entry's comment goes, unread.
func (d Dotenv) Replace(text string, other func(name, value string) string) {
	rewriteEntries(text, func(entry string, _, _ int) string {
		name, start, end := firstEntry(entry)
		if value := other(name, entry[start:end]); value != "" {
			shown := entry[:start] + value
			if quote := entry[start-1 : start]; strings.ContainsAny(quote, "\"'`") {
				shown += quote
			}
			d.masked[entry] = shown
			d.unmasked[shown] = entry
		}
		return entry
	})
}

// passwordsIn says where the password of each URL starts and ends.
func passwordsIn(entry string) (places [][]int) {
	for _, at := range dotenvSyntax().password.FindAllStringSubmatchIndex(entry, -1) {
		if !isHarmless(entry[at[2]:at[3]]) {
			places = append(places, at[2:])
		}
	}
	return places
}

// Some readers of dotenv files end a line at a lone carriage return too.
func endsLine(r rune) bool { return r == '\n' || r == '\r' }

func lineLength(text string) int {
	if end := strings.IndexFunc(text, endsLine); end >= 0 {
		return end
	}
	return len(text)
}

func isHarmless(value string) bool { return dotenvSyntax().harmless.MatchString(value) }

// looseSecrets lists what looks like a secret whatever its name, the longest first.
func looseSecrets(text string) []string {
	values := Values(".env", []byte(text))
	for line := range strings.FieldsFuncSeq(text, endsLine) {
		_, start, _ := firstEntry(line)
		if strings.Trim(line[start:], "=") == "" {
			start = 0 // what looks like a name may be the last line of some base64
		}
		words := dotenvSyntax().opaque.FindAllString(line[start:], -1)
		values = append(values, slices.DeleteFunc(words, func(word string) bool { return !hasDigit(word) })...)
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(values)
}

// Mask returns a version of the file with masks in those of its entries that the original has too.
func (d Dotenv) Mask(text string) string { return exchange(text, d.masked) }

// Unmask reverses [Dotenv.Mask], for each entry that is still as that left it.
func (d Dotenv) Unmask(text string) string { return exchange(text, d.unmasked) }

func exchange(text string, entries map[string]string) string {
	return rewriteEntries(text, func(entry string, _, _ int) string { return cmp.Or(entries[entry], entry) })
}

// rewriteEntries replaces each entry, which is a line without its end, or the lines of a secret in
// quotes. If the entry's name is a secret's, rewrite is told where in it the value starts and ends.
func rewriteEntries(text string, rewrite func(entry string, start, end int) string) string {
	var out strings.Builder
	for text != "" {
		name, start, end := firstEntry(text)
		if !isSecretName(name) || isHarmless(text[start:end]) {
			start, end = 0, 0
		}
		size := end + lineLength(text[end:])
		next := min(size+1, len(text))
		out.WriteString(rewrite(text[:size], start, end))
		out.WriteString(text[size:next])
		text = text[next:]
	}
	return out.String()
}

// firstEntry returns the name on the first line, if it has one, and where its value is.
func firstEntry(text string) (name string, start, end int) {
	const longestValue = 16 << 10 // which keeps many quotes that never close from taking long
	at := dotenvSyntax().entry.FindStringSubmatchIndex(text[:min(len(text), max(lineLength(text), longestValue))])
	for group := 4; group < len(at); group += 2 {
		if at[group] >= 0 {
			return text[at[2]:at[3]], at[group], at[group+1]
		}
	}
	return "", 0, 0
}

func isSecretName(name string) bool {
	_, word := cutLastWord(name)
	return classifyName(name) != nil || slices.Contains(strings.Fields("key keys pat pin pw salt mnemonic"), word)
}

// DotenvValue returns what a dotenv file last assigns to a name, or "".
func DotenvValue(text, name string) (value string) {
	for line := range strings.FieldsFuncSeq(text, endsLine) {
		if found, start, end := firstEntry(line); found == name && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			value = line[start:end]
		}
	}
	return value
}
