//go:build !linux

package testkit

// WithholdNamespaces has nothing to withhold here.
func WithholdNamespaces() error { return nil }
