//go:build !unix

package main

func leaveTerminal() {}

func person() {}
