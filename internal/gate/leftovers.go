package gate

import (
	"io/fs"
	"path"
	"strings"

	"drawbridge/internal/sys/atomicfile"
)

// removeUnfinished removes the records that a killed process was writing, and
// returns their size. The caller holds the lock, under which all are written.
func (r *records) removeUnfinished() (freed int64) {
	if r.dir == nil {
		return 0
	}
	for _, dir := range []string{"sessions", operationsDir} {
		_ = fs.WalkDir(r.dir.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.HasPrefix(entry.Name(), atomicfile.TempPrefix) {
				if info, err := entry.Info(); err == nil && r.dir.Remove(name) == nil {
					freed += info.Size()
					if parent := path.Dir(name); parent != dir {
						_ = r.dir.Remove(parent) // it is empty if that was to be its plan
					}
				}
			}
			return nil // what cannot be read has nothing to free
		})
	}
	return freed
}
