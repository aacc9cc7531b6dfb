//go:build !linux && !darwin

package home

func identityOf(string) string { return "" }
