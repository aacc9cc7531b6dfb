//go:build unix

package main

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/creack/pty"
)

// person [-ahead KEYS] ANSWER PROGRAM [ARGUMENT...] is a program for scripts. It
// runs another on a terminal, and types ANSWER once a question has appeared. In
// both, | stands for Enter. What the terminal showed is left in $WORK/screen.
func person() {
	ahead := flag.String("ahead", "", "type these keys before the program starts")
	flag.Parse()
	keyboard, tty, err := pty.Open()
	if err != nil {
		log.Fatal(err)
	}
	press := func(keys string) { _, _ = keyboard.WriteString(strings.ReplaceAll(keys, "|", "\r")) }
	screen, buf := "", make([]byte, 4096)
	await := func(text string) {
		for !strings.Contains(screen, text) {
			n, err := keyboard.Read(buf)
			if screen += string(buf[:n]); err != nil {
				return
			}
		}
	}
	press(*ahead)
	await(strings.ReplaceAll(*ahead, "|", "\r\n"))

	cmd := exec.Command(flag.Arg(1), flag.Args()[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdin, os.Stdout, os.Stderr, []*os.File{tty}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 3}
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	tty.Close() // so that the screen ends with the program
	await("[y/N")
	press(flag.Arg(0) + "\x04")
	await("\x00")
	_ = cmd.Wait()
	if err := os.WriteFile(filepath.Join(os.Getenv("WORK"), "screen"), []byte(screen), 0o600); err != nil {
		log.Fatal(err)
	}
	os.Exit(cmd.ProcessState.ExitCode())
}

// leaveTerminal keeps a terminal that person provided: that made the process a
// session's leader, for which the call fails.
func leaveTerminal() { _, _ = syscall.Setsid() }
