//go:build !unix

package home

func checkOwner(string) error { return nil }
