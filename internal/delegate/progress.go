package delegate

import (
	"time"
)

// progressInterval is how often a running job's state is written, and read.
const progressInterval = 200 * time.Millisecond

// reportProgress writes the job's state until stop is called.
func (t *turn) reportProgress() (stop func()) {
	t.news = true
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for {
			t.writeNews()
			select {
			case <-done:
				return
			case <-time.After(progressInterval):
			}
		}
	}()
	return func() {
		close(done)
		<-ended
	}
}

// writeNews lets a write fail, since the job's last records have it all.
func (t *turn) writeNews() {
	t.mu.Lock()
	var job *Job
	if t.news {
		job, t.news = t.snapshot(), false
	}
	t.mu.Unlock()
	if job == nil {
		return
	}
	_ = writeRecord(t.dir.path(progressFile), job)
	// With its id on record, the conversation survives this worker's death.
	if c := t.conversation; c.ID == "" && job.ConversationID != "" {
		c.ID = job.ConversationID
		_ = c.save(t.caller)
	}
}
