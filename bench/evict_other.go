//go:build !linux

package main

func evict(string) error { return nil }
