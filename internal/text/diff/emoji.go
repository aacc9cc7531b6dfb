package diff

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	joiner     = '\u200D'
	textStyle  = '\uFE0E'
	emojiStyle = '\uFE0F'
	keycap     = '\u20E3'
	blackFlag  = "\U0001F3F4"
	tagOffset  = 0xE0000 // from an ASCII character to its invisible tag
	cancelTag  = 0xE007F
)

// shapesEmoji reports whether the invisible r, between left and right, is an
// ordinary part of an emoji. A run of such characters never is.
func shapesEmoji(left string, r rune, right string) bool {
	next, _ := utf8.DecodeRuneInString(right)
	switch r {
	case textStyle, emojiStyle:
		base, _ := utf8.DecodeLastRuneInString(left)
		return isPictograph(base) || next == keycap && strings.ContainsRune("0123456789#*", base)
	case joiner:
		base, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(left, string(emojiStyle)))
		return isPictograph(base) && isPictograph(next)
	}
	return false
}

// isPictograph approximates Unicode's Extended_Pictographic property, for which
// the standard library has no table.
func isPictograph(r rune) bool {
	switch r {
	case '©', '®', '‼', '⁉', '™', 'ℹ', '〰', '〽', '㊗', '㊙', '⤴', '⤵':
		return true
	}
	return 0x1F000 <= r && r <= 0x1FAFF ||
		(0x2190 <= r && r <= 0x27BF || 0x2B00 <= r && r <= 0x2B55) && unicode.IsSymbol(r)
}

// flagLen returns the length of the flag of England, Scotland or Wales at the
// start of s, or 0. Any other run of tag characters could spell hidden text.
func flagLen(s string) int {
	if !strings.HasPrefix(s, blackFlag) {
		return 0
	}
	for _, region := range [...]string{"gbeng", "gbsct", "gbwls"} {
		flag := blackFlag + strings.Map(func(r rune) rune { return r + tagOffset }, region) + string(rune(cancelTag))
		if strings.HasPrefix(s, flag) {
			return len(flag)
		}
	}
	return 0
}
