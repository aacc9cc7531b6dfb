// Package version names this build.
package version

// Number is the release; a release build sets it with -ldflags -X.
var Number = "0.1.0"
