package main

import (
	"os"
	"sync"
	"time"
)

// A meter adds up what programs have used, with the children that they waited for.
type meter struct {
	mu        sync.Mutex
	processor time.Duration
	peakMiB   float64 // of any one process
}

// add does nothing on a nil meter.
func (m *meter) add(ended *os.ProcessState) {
	if m == nil || ended == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.processor += ended.UserTime() + ended.SystemTime()
	m.peakMiB = max(m.peakMiB, peakMiB(ended))
}
