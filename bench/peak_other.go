//go:build !linux

package main

import "os"

// peakMiB is not needed here: the groups that ask for it run on an island.
func peakMiB(*os.ProcessState) float64 { return 0 }
