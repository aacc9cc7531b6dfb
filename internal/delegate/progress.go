package delegate

import (
	"time"
)

// progressInterval is how often a running job's state is written, and read.
const progressInterval = 200 * time.Millisecond

// reportProgress writes the job's state until stop is called.
func (w *worker) reportProgress() (stop func()) {
	w.news = true
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for {
			w.writeNews()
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
func (w *worker) writeNews() {
	w.mu.Lock()
	var job *Job
	if w.news {
		job = w.snapshot()
		w.news = false
	}
	w.mu.Unlock()
	if job == nil {
		return
	}
	_ = writeRecord(w.dir.path(progressFile), job)
	// With its id on record, the conversation survives this worker's death.
	if c := w.conversation; c.ID == "" && job.ConversationID != "" {
		c.ID = job.ConversationID
		_ = c.save(w.caller)
	}
}
