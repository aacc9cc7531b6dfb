package sandbox

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"strings"
	"time"

	"drawbridge/internal/network"
	"drawbridge/internal/sandbox/jail"
	"drawbridge/internal/sys/disk"
	"drawbridge/internal/text/human"
)

// Limits are the bounds on a runaway command that are really in force. A zero is none.
type Limits struct {
	// Processes counts threads too.
	Processes uint64 `json:"processes,omitempty"`
	Memory    int64  `json:"memory_bytes,omitempty"`
	// FreeDisk is the free space at which the turn is stopped.
	FreeDisk int64 `json:"free_disk_bytes,omitempty"`
}

// The guard's limits, unless the person sets others. That on memory is a part of the machine's.
const (
	DefaultProcesses   = 8192
	DefaultFreeDiskMiB = 1024
	mib                = 1 << 20
)

// wantedLimits are the settings. Without the guard, only those that the person has written hold.
func (r *Reach) wantedLimits() (l Limits) {
	s := r.config.Sandbox
	if r.isGuarded() {
		l = Limits{DefaultProcesses, machineMemory() / 4 * 3, DefaultFreeDiskMiB * mib}
	}
	if s.MaxProcesses != nil {
		l.Processes = uint64(*s.MaxProcesses)
	}
	if s.MaxMemoryMiB != nil {
		l.Memory = int64(*s.MaxMemoryMiB) * mib
	}
	if s.MinFreeDiskMiB != nil {
		l.FreeDisk = int64(*s.MinFreeDiskMiB) * mib
	}
	return l
}

// limit puts what it can of the wanted limits in force, and reports those.
func (b *Box) limit(wanted Limits) {
	if b.Confinement.Namespaces && os.Geteuid() != 0 {
		b.Limits.Processes = wanted.Processes // the supervisor has set it
	}
	b.group = joinGroup(ownGroup(), b.process.ID(), wanted)
	if b.group != "" {
		b.Limits.Memory = wanted.Memory
		if b.group.limitProcesses(wanted.Processes) {
			b.Limits.Processes = wanted.Processes
		}
	}
	// On a disk that is nearly full already, a command can still use half of what is left.
	if free, known := disk.Free(b.layout.Scratch); known {
		b.Limits.FreeDisk = min(wanted.FreeDisk, free/2)
	}
}

func (l Limits) String() string {
	var parts []string
	if l.Processes > 0 {
		parts = append(parts, fmt.Sprint(l.Processes, " processes"))
	}
	if l.Memory > 0 {
		parts = append(parts, human.Size(l.Memory)+" of memory")
	}
	if l.FreeDisk > 0 {
		parts = append(parts, human.Size(l.FreeDisk)+" of the disk kept free")
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// watchInterval is how often the disk, the rules and the ports of a running command are looked at.
const watchInterval = 100 * time.Millisecond

// watch looks after a running command until stop is called. The context that it returns ends if the command must.
func (b *Box) watch(ctx context.Context, tell func(network.Report)) (_ context.Context, stop func()) {
	if b.guard == nil && b.Limits.FreeDisk == 0 {
		return ctx, func() {}
	}
	ctx, kill := context.WithCancelCause(ctx)
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		told := b.guard.report()
		for {
			select {
			case <-done:
				return
			case <-time.After(watchInterval):
			}
			if free, known := disk.Free(b.layout.Scratch); known && free < b.Limits.FreeDisk {
				b.Overrun = "was stopped when under " + human.Size(b.Limits.FreeDisk) + " of the disk was free"
				kill(jail.ErrUrgent)
			}
			b.guard.refresh()
			if now := b.guard.report(); !reflect.DeepEqual(now, told) {
				tell(now)
				told = now
			}
		}
	}()
	return ctx, func() {
		close(done)
		<-ended
		kill(nil)
	}
}
