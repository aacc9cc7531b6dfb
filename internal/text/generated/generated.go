// Package generated knows the files that tools write, and people rarely read.
package generated

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// lockFiles gives, for each lock file, the command that installs what it names.
var lockFiles = map[string]string{
	"package-lock.json": "npm install", "npm-shrinkwrap.json": "npm install", "pnpm-lock.yaml": "pnpm install",
	"yarn.lock": "yarn install", "bun.lock": "bun install", "bun.lockb": "bun install", "deno.lock": "deno install",
	"go.sum": "go mod download", "Cargo.lock": "cargo fetch", "uv.lock": "uv sync", "poetry.lock": "poetry install",
	"Pipfile.lock": "pipenv sync", "pdm.lock": "pdm sync", "Gemfile.lock": "bundle install",
	"composer.lock": "composer install", "mix.lock": "mix deps.get", "pubspec.lock": "dart pub get",
	"Podfile.lock": "pod install", "packages.lock.json": "dotnet restore", "flake.lock": "", "go.work.sum": "",
}

// InstallCommand returns what to run in the folder of a lock file that has changed, or "".
func InstallCommand(name string) string { return lockFiles[path.Base(name)] }

// Kind returns "a lock file", "a generated file" or "", by a file's name and its first lines.
func Kind(name string, content []byte) string {
	if _, isLock := lockFiles[path.Base(name)]; isLock {
		return "a lock file"
	}
	built := slices.ContainsFunc([]string{".min.js", ".min.css", ".js.map", ".css.map"}, func(suffix string) bool {
		return strings.HasSuffix(name, suffix)
	})
	head := bytes.ToLower(content[:min(len(content), 500)])
	says := func(words string) bool { return bytes.Contains(head, []byte(words)) }
	if built || says("@generated") || says("generated") && says("do not edit") {
		return "a generated file"
	}
	return ""
}
