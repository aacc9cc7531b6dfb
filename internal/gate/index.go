package gate

import (
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"

	"github.com/google/uuid"
)

// The index lists the ids in the records folder, 16 bytes each, because reading a
// folder of thousands takes longer than all else that a command does. It is only
// a cache, and is never flushed: its first line says which state of the folder
// it describes and sums the rest, and on any doubt the folder is read instead.
const (
	indexFile     = "operations.index"
	indexFormat   = "drawbridge-index-v2 %016x %016x %08x\n"
	indexHeadSize = 63
	idSize        = len(uuid.UUID{})
)

type indexHead struct {
	modified uint64 // when the folder last changed
	size     int64  // of the whole index
	sum      uint32 // of its ids
}

func (h indexHead) with(ids []byte) indexHead {
	return indexHead{h.modified, h.size + int64(len(ids)), crc32.Update(h.sum, crc32.IEEETable, ids)}
}

func packIDs(ids ...string) []byte {
	packed := make([]byte, 0, len(ids)*idSize)
	for _, id := range ids {
		parsed := uuid.MustParse(id)
		packed = append(packed, parsed[:]...)
	}
	return packed
}

func (r *records) operationsModified() (uint64, error) {
	if r.dir == nil {
		return 0, os.ErrNotExist
	}
	info, err := r.dir.Stat(operationsDir)
	if err != nil {
		return 0, err
	}
	return uint64(info.ModTime().UnixNano()), nil
}

// currentHead reads an index's first line, and reports whether it is up to date.
func (r *records) currentHead(index *os.File) (h indexHead, current bool) {
	line := make([]byte, indexHeadSize)
	if _, err := io.ReadFull(index, line); err != nil {
		return h, false
	}
	if _, err := fmt.Sscanf(string(line), indexFormat, &h.modified, &h.size, &h.sum); err != nil {
		return h, false
	}
	info, err := index.Stat()
	if err != nil {
		return h, false
	}
	modified, err := r.operationsModified()
	return h, err == nil && modified == h.modified && info.Size() == h.size
}

// indexed returns the recorded ids that begin with prefix, if the index knows.
func (r *records) indexed(prefix string) (ids []string, known bool) {
	index, err := os.Open(r.w.StatePath(indexFile))
	if err != nil {
		return nil, false
	}
	defer index.Close()
	want, current := r.currentHead(index)
	first, err := hex.DecodeString(prefix[:min(2, len(prefix))])
	if !current || err != nil || len(first) == 0 {
		return nil, false
	}
	got := indexHead{modified: want.modified, size: indexHeadSize}
	for buffer := make([]byte, 2048*idSize); got.size < want.size; {
		packed := buffer[:min(int64(len(buffer)), want.size-got.size)]
		if _, err := io.ReadFull(index, packed); err != nil {
			return nil, false
		}
		for got = got.with(packed); len(packed) >= idSize; packed = packed[idSize:] {
			if packed[0] != first[0] {
				continue
			}
			if id := uuid.UUID(packed).String(); strings.HasPrefix(id, prefix) {
				ids = append(ids, id)
			}
		}
	}
	if got != want {
		_ = os.Remove(index.Name()) // so that the next plan makes a new one
		return nil, false
	}
	return ids, true
}

// indexing calls record, which gives id its folder, and keeps the index in step.
// The caller holds the lock. An index that cannot be written is left out of date.
func (r *records) indexing(id string, record func() error) error {
	index, err := os.OpenFile(r.w.StatePath(indexFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return record()
	}
	defer index.Close()
	// The id goes in first, so that a crash shows even where the clock is coarse.
	head, current := r.currentHead(index)
	packed := packIDs(id)
	if current {
		_, err = index.WriteAt(packed, head.size)
	}
	if !current || err != nil {
		current, head = false, indexHead{size: indexHeadSize}
		_ = index.Truncate(0)
	}
	if err := record(); err != nil {
		return err
	}
	if head.modified, err = r.operationsModified(); err == nil && !current {
		var ids []string
		if ids, err = r.recordedIDs(""); err == nil {
			packed = packIDs(ids...)
			_, err = index.WriteAt(packed, head.size)
		}
	}
	if head = head.with(packed); err == nil {
		_, _ = index.WriteAt(fmt.Appendf(nil, indexFormat, head.modified, head.size, head.sum), 0)
	}
	return nil
}
