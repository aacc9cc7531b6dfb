package delegate_test

// Package app makes this test program the worker of its own jobs.
import _ "drawbridge/internal/app"
