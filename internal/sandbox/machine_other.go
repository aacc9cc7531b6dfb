//go:build !linux && !darwin

package sandbox

func freeSpace(string) (bytes int64, known bool) { return 0, false }

func machineMemory() (bytes int64) { return 0 }
