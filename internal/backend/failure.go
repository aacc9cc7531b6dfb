package backend

import (
	"encoding/json"
	"fmt"
)

// The values of a [Failure]'s "error".
const (
	CallFailed         = "tool_call_failed"
	TenantNotAvailable = "tenant_not_available"
	OperationFailed    = "management_operation_failed"
	InvalidResponse    = "invalid_management_response"
	FeedbackFailed     = "feedback_submission_failed"
)

const withheld = "the answer held something like a key, and was withheld; tell whoever runs the hub"

// A Failure is what a failed tool call returns.
type Failure struct {
	Code       string `json:"error"`
	HTTPStatus int    `json:"http_status,omitempty"`
	Message    string `json:"message"`
	// Refusal is the hub's own code, if it gave one.
	Refusal string `json:"-"`
}

// Fail returns a [Failure].
func Fail(code, format string, args ...any) *Failure {
	return &Failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

// FeedbackNotSent is the one failure of feedback whose arguments were good. It
// is fixed, so that no answer can echo the feedback.
func FeedbackNotSent() *Failure {
	return Fail(FeedbackFailed, "the feedback could not be submitted, and was not sent again")
}

func (f *Failure) Error() string { return f.Message }

// Text is the failure as JSON, without secrets.
func (f *Failure) Text() string {
	shown := *f
	shown.Message = Scrub(f.Message)
	if leaks(shown.Message) {
		shown.Message = withheld
	}
	data, _ := json.Marshal(shown) // strings and a number cannot fail
	return string(data)
}
