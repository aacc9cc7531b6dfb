package tenancy

import (
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"drawbridge/internal/hub/offering"
)

// maxDelay is how long a request may be held back to keep to the rate. A caller who
// sends one request after another is thus slowed down, and never refused.
const maxDelay = 20 * time.Millisecond

// burstSeconds is how many seconds' worth of requests may come at once.
const burstSeconds = 2

// A pacer limits each tenant's rate on this replica. The store would be too slow for that.
type pacer struct {
	mu      sync.Mutex
	buckets map[share]*rate.Limiter
}

// wait lets perSecond requests through each second, and more in a burst.
func (p *pacer) wait(who share, perSecond int) error {
	p.mu.Lock()
	if p.buckets == nil {
		p.buckets = map[share]*rate.Limiter{}
	}
	bucket := p.buckets[who]
	if bucket == nil {
		bucket = rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond)
		p.buckets[who] = bucket
	}
	turn := bucket.Reserve()
	delay := turn.Delay()
	if delay > maxDelay {
		turn.Cancel()
	}
	p.mu.Unlock()
	if delay > maxDelay {
		return &Limited{offering.Refuse(http.StatusTooManyRequests, "rate_limited",
			"the limit of %d requests a second is reached; send fewer at once, or put several statements in one", perSecond), time.Second}
	}
	time.Sleep(delay)
	return nil
}

func (p *pacer) dropRested() {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.buckets,
		func(_ share, bucket *rate.Limiter) bool { return bucket.Tokens() >= float64(bucket.Burst()) })
}
