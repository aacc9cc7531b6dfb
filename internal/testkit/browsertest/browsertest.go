// Package browsertest gives a test a real Chromium.
package browsertest

import (
	"context"
	"testing"

	"drawbridge/internal/lifecycle/capture"
	"drawbridge/internal/testkit"
)

// Require ends the test if this machine has no browser.
func Require(t testing.TB) {
	t.Helper()
	if _, err := capture.Find(""); err != nil {
		testkit.Missing(t, err.Error())
	}
}

// Start starts a browser that ends with the test. Drive it with chromedp,
// through its Context.
func Start(t testing.TB) *capture.Browser {
	t.Helper()
	Require(t)
	b, err := capture.Start(context.WithoutCancel(t.Context()), "")
	testkit.Must(t, err)
	t.Cleanup(b.Close)
	return b
}
