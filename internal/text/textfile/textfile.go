// Package textfile reads text as people's editors save it.
package textfile

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte order mark, and turns the UTF-16 that one may announce
// into UTF-8. Windows tools save text both ways.
func Decode(data []byte) []byte {
	if len(data) == 0 || data[0] < 0xef {
		return data
	}
	if text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		return text
	}
	return data
}

// An Encoding is how a file was saved, named by its byte order mark.
type Encoding string

// The encodings.
const (
	UTF8    Encoding = ""
	UTF8BOM Encoding = "\xef\xbb\xbf"
	UTF16LE Encoding = "\xff\xfe"
	UTF16BE Encoding = "\xfe\xff"
)

// Edit is [Decode] for a file that is to be saved again. It is not ok if saving
// the text as it is would change the file, as for damaged UTF-16.
func Edit(data []byte) (text string, e Encoding, ok bool) {
	for _, marked := range []Encoding{UTF8BOM, UTF16LE, UTF16BE} {
		if strings.HasPrefix(string(data), string(marked)) {
			e = marked
		}
	}
	text = string(Decode(data))
	return text, e, bytes.Equal(e.Encode(text), data)
}

// Encode returns text as a file in this encoding.
func (e Encoding) Encode(text string) []byte {
	order := unicode.LittleEndian
	switch e {
	case UTF8, UTF8BOM:
		return []byte(string(e) + text)
	case UTF16BE:
		order = unicode.BigEndian
	}
	data, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(text)) // every character has a form in UTF-16
	return append([]byte(e), data...)
}
