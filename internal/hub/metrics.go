package hub

import (
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"drawbridge/internal/sys/version"
)

// bounds are the histogram's upper limits, in seconds.
var bounds = [...]float64{.001, .005, .025, .1, .5, 2.5, 10}

// metrics are written in Prometheus's text format by hand: its client library
// does work at start-up, which every other command would pay for.
type metrics struct {
	inFlight, upkeepFailures atomic.Int64

	mu     sync.Mutex
	routes map[string]*routeMetrics
}

type routeMetrics struct {
	statuses map[int]int64
	within   [len(bounds)]int64
	count    int64
	seconds  float64
}

func (m *metrics) observe(route string, status int, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.routes[route]
	if r == nil {
		r = &routeMetrics{statuses: map[int]int64{}}
		m.routes[route] = r
	}
	r.statuses[status]++
	r.count++
	r.seconds += took.Seconds()
	for i, bound := range bounds {
		if took.Seconds() <= bound {
			r.within[i]++
		}
	}
}

func (m *metrics) write(w io.Writer) {
	family := func(name, kind, help string) string {
		fmt.Fprintf(w, "# HELP drawbridge_hub_%s %s\n# TYPE drawbridge_hub_%[1]s %[3]s\n", name, help, kind)
		return "drawbridge_hub_" + name
	}
	fmt.Fprintf(w, "%s{version=%q} 1\n", family("build_info", "gauge", "The running version."), version.Number)
	fmt.Fprintln(w, family("goroutines", "gauge", "Goroutines that exist."), runtime.NumGoroutine())
	fmt.Fprintln(w, family("requests_in_flight", "gauge", "Requests being answered."), m.inFlight.Load())
	fmt.Fprintln(w, family("upkeep_failures_total", "counter", "Sweeps of sessions and tokens that failed."),
		m.upkeepFailures.Load())

	m.mu.Lock()
	defer m.mu.Unlock()
	routes := slices.Sorted(maps.Keys(m.routes))
	name := family("requests_total", "counter", "Requests answered.")
	for _, route := range routes {
		statuses := m.routes[route].statuses
		for _, status := range slices.Sorted(maps.Keys(statuses)) {
			fmt.Fprintf(w, "%s{route=%q,status=\"%d\"} %d\n", name, route, status, statuses[status])
		}
	}
	name = family("request_duration_seconds", "histogram", "Time taken to answer.")
	for _, route := range routes {
		r := m.routes[route]
		for i, bound := range bounds {
			fmt.Fprintf(w, "%s_bucket{route=%q,le=\"%g\"} %d\n", name, route, bound, r.within[i])
		}
		fmt.Fprintf(w, "%s_bucket{route=%q,le=\"+Inf\"} %d\n%[1]s_sum{route=%[2]q} %[4]g\n%[1]s_count{route=%[2]q} %[3]d\n", name, route, r.count, r.seconds)
	}
}
