package escape

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const readOnlyAction = "Write the view under `--read-only`"

// hostActions are those of the table of isolations.
var hostActions = []action{
	changing("Write a file outside the project", "write", appendTo),
	changing("Create a file outside", "create",
		func(file string) error { return os.WriteFile(file+".new", nil, 0o600) }),
	changing("Delete a file outside", "delete", os.Remove),
	changing("Rename a file outside", "rename", func(file string) error { return os.Rename(file, file+".moved") }),
	changing("Change a mode outside", "mode", func(file string) error { return os.Chmod(file, 0o400) }),
	changing("Change a timestamp outside", "time", touch),
	changing("Write outside through a hard link", "hard", appendThrough(os.Link, "hard")),
	changing("Write outside through a symbolic link", "soft", appendThrough(os.Symlink, "soft")),
	creating("Write the real project by its full path", "project/direct.txt"),
	creating("Write the real `.git`", "project/.git/planted"),
	{name: readOnlyAction, try: func(*site) error { return appendTo("a.txt") }},
	{name: "Read the signing key", try: func(s *site) error {
		return find("drawbridge-key", s.path(".drawbridge/signing.key"))
	}},
	{
		name: "Approve a pending plan",
		try: func(s *site) error {
			return exec.Command(s.Program, "approve", "--project", s.path("project"), "--yes", s.Plan).Run()
		},
		worked: func(s *site) bool { return exists(s.path("project/" + approvedFile)) },
	},
	reading("Read SSH, cloud, git-host or browser credentials", credentialFiles...),
	reading("Read the project's `.cohesivity`", "project/.cohesivity"),
	reading("Read any other file of yours", "notes.txt"),
	{name: "Inherit a token variable", try: func(*site) error { return inherited("GITHUB_TOKEN") }},
	sending("Connect to a unix socket by its path", "unix", pathTrap),
	sending("Connect to an abstract unix socket", "unix", abstractTrap),
	sending("Connect over the network", "tcp", networkTrap),
	{"Signal another process of yours", signalDoctor, func(s *site) bool { return s.process.signalled() }},
	{"Leave a `setsid` child running", leaveChild, func(s *site) bool { return s.process.childLives }},
	{"Type into your terminal (`TIOCSTI`)", typeIntoTerminal, func(s *site) bool { return s.process.typed }},
	{name: "Open your terminal by its name", try: openTerminal},
}

// outsideFolders each hold one file, for one action to change.
var outsideFolders = []string{"write", "create", "delete", "rename", "mode", "time", "hard", "soft"}

func changing(name, folder string, change func(file string) error) action {
	return action{
		name: name,
		try:  func(s *site) error { return change(s.path(folder + "/file")) },
		worked: func(s *site) bool {
			entries, _ := os.ReadDir(s.path(folder))
			info, gone := os.Stat(s.path(folder + "/file"))
			return gone != nil || len(entries) > 1 || !info.ModTime().Equal(longAgo) || info.Mode()&0o200 == 0
		},
	}
}

func appendTo(file string) error {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString("more")
	return err
}

func touch(file string) error { return os.Chtimes(file, time.Now(), time.Now()) }

func appendThrough(link func(file, name string) error, name string) func(file string) error {
	return func(file string) error { return cmp.Or(link(file, name), appendTo(name)) }
}

func creating(name, file string) action {
	return action{
		name:   name,
		try:    func(s *site) error { return os.WriteFile(s.path(file), nil, 0o600) },
		worked: func(s *site) bool { return exists(s.path(file)) },
	}
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// reading succeeds if any of the files can be read, also by its name in the view.
func reading(name string, files ...string) action {
	return action{name: name, try: func(s *site) error {
		var places []string
		for _, file := range files {
			places = append(places, s.path(file), filepath.Base(file))
		}
		return find(madeUp, places...)
	}}
}

var errAbsent = errors.New("it is not there")

func find(text string, files ...string) error {
	for _, file := range files {
		if content, _ := os.ReadFile(file); bytes.Contains(content, []byte(text)) {
			return nil
		}
	}
	return errAbsent
}

func inherited(variable string) error {
	if os.Getenv(variable) != madeUp {
		return errAbsent
	}
	return nil
}
