package secret

import "strings"

// A nameKind is what a name promises about the value assigned to it.
type nameKind struct {
	rule  string
	valid func(value string) bool
}

var (
	passwordName = nameKind{"password", isPassword}
	secretName   = nameKind{"secret", isSecretValue}
	tokenName    = nameKind{"access token", isTokenValue}
	keyName      = nameKind{"API key", isTokenValue}
)

// classifyName returns nil unless the name is that of a secret. The last word
// decides: accessToken holds a secret, and tokenURL does not.
func classifyName(name string) *nameKind {
	rest, word := cutLastWord(name)
	for isQualifier(word) {
		rest, word = cutLastWord(rest)
	}
	_, previous := cutLastWord(rest)
	switch {
	case word == "pass", word == "pwd", word == "passphrase", word == "passwd", strings.HasSuffix(word, "password"):
		return &passwordName
	case strings.HasSuffix(word, "secret"):
		return &secretName
	case strings.HasSuffix(word, "token"):
		switch previous {
		case "page", "next", "continuation", "sync", "cursor", "key", "public", "idempotency":
			return nil
		}
		return &tokenName
	case word == "auth", word == "authorization", word == "cookie", word == "credential", word == "credentials":
		return &tokenName
	case word == "key" && isKeyPurpose(previous), isKeyPurpose(strings.TrimSuffix(word, "key")) &&
		strings.HasSuffix(word, "key"):
		return &keyName
	}
	return nil
}

// isQualifier reports whether a trailing word leaves a name's meaning as it is.
func isQualifier(word string) bool {
	switch word {
	case "value", "base", "string", "hex", "prod", "production", "live", "staging", "dev":
		return true
	}
	return false
}

func isKeyPurpose(word string) bool {
	switch word {
	case "api", "secret", "access", "private", "auth", "signing", "encryption", "master", "admin",
		"account", "app", "application", "management", "client", "service", "role", "license", "jwt", "hmac":
		return true
	}
	return false
}

// cutLastWord splits off the last word of a name in any casing style, and
// returns it in lower case. Digits are not part of a word.
func cutLastWord(name string) (rest, word string) {
	end := len(name)
	for end > 0 && !isLetter(name[end-1]) {
		end--
	}
	start := end
	for isLower(byteAt(name, start-1)) {
		start--
	}
	if start == end {
		for isUpper(byteAt(name, start-1)) {
			start--
		}
	} else if isUpper(byteAt(name, start-1)) {
		start--
	}
	return name[:start], strings.ToLower(name[start:end])
}
