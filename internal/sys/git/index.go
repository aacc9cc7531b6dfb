package git

import (
	"bytes"
	"encoding/binary"
)

// IndexNames returns the names in an index file, or none if it cannot be
// understood. It is for an index that git must not be run on.
//
// The format is that of gitformat-index(5), in versions 2 to 4. Nothing in the
// file says how long its hashes are, so both lengths are tried.
func IndexNames(index []byte) map[string]bool {
	for _, hashSize := range []int{20, 32} {
		if names, ok := parseIndex(index, hashSize); ok {
			return names
		}
	}
	return map[string]bool{}
}

func parseIndex(index []byte, hashSize int) (names map[string]bool, ok bool) {
	const (
		headerSize, statSize = 12, 40
		extended, lengthBits = 0x4000, 0xfff
	)
	if len(index) < headerSize || string(index[:4]) != "DIRC" {
		return nil, false
	}
	compressed := binary.BigEndian.Uint32(index[4:]) == 4
	names = map[string]bool{}
	name := ""
	rest := index[headerSize:]
	for range binary.BigEndian.Uint32(index[8:]) {
		at := statSize + hashSize + 2
		if len(rest) < at+4 {
			return nil, false
		}
		flags := binary.BigEndian.Uint16(rest[at-2:])
		if flags&extended != 0 {
			at += 2
		}
		// A compressed name says how many bytes to drop from the one before it.
		dropped := len(name)
		if compressed {
			dropped = int(rest[at] & 0x7f)
			if rest[at] >= 0x80 {
				at++
				dropped = (dropped+1)<<7 | int(rest[at])
			}
			at++
		}
		end := bytes.IndexByte(rest[at:], 0)
		if end < 0 || dropped > len(name) {
			return nil, false
		}
		name = name[:len(name)-dropped] + string(rest[at:at+end])
		if len(name) != int(flags&lengthBits) {
			return nil, false
		}
		names[name] = true
		size := at + end + 1
		if !compressed {
			size = (size + 7) &^ 7
		}
		rest = rest[min(size, len(rest)):]
	}
	return names, true
}
