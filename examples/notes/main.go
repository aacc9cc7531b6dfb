// Notes is a small app on a tenant's backend. It keeps notes in sqlite, or in
// postgres if the tenant has that, and their attachments in object-storage.
//
//	notes add TEXT [FILE]
//	notes list
//	notes attachment ID
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"
)

type note struct {
	ID         int    `json:"id"`
	Text       string `json:"body"`
	Attachment string `json:"attachment"` // a URL, or empty
}

// A database runs a statement, and returns any rows as notes.
type database func(ctx context.Context, sql string, params ...any) ([]note, error)

var errUsage = errors.New("usage: notes add TEXT [FILE] | list | attachment ID")

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	err := run(ctx, os.Args[1:])
	cancel()
	if err != nil {
		fmt.Fprintln(os.Stderr, "notes:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	s, err := readSettings(".env.local")
	if err != nil {
		return err
	}
	db, id := s.sqlite, "INTEGER"
	if s["DRAWBRIDGE_DATABASE_URL"] != "" {
		db, id = s.postgres, "SERIAL"
	}
	if _, err := db(ctx, "CREATE TABLE IF NOT EXISTS notes (id "+id+
		" PRIMARY KEY, body TEXT NOT NULL, attachment TEXT NOT NULL)"); err != nil {
		return err
	}
	switch command, args := args[0], args[1:]; {
	case command == "add" && len(args) == 1:
		return add(ctx, db, args[0], "")
	case command == "add" && len(args) == 2:
		link, err := s.upload(ctx, args[1])
		if err != nil {
			return err
		}
		return add(ctx, db, args[0], link)
	case command == "list" && len(args) == 0:
		notes, err := db(ctx, "SELECT * FROM notes ORDER BY id")
		show(notes)
		return err
	case command == "attachment" && len(args) == 1:
		return printAttachment(ctx, db, args[0])
	}
	return errUsage
}

func add(ctx context.Context, db database, text, link string) error {
	added, err := db(ctx, "INSERT INTO notes (body, attachment) VALUES ($1, $2) RETURNING *", text, link)
	show(added)
	return err
}

func show(notes []note) {
	for _, n := range notes {
		if n.Attachment != "" {
			n.Text += " (with an attachment)"
		}
		fmt.Printf("%d. %s\n", n.ID, n.Text)
	}
}

func printAttachment(ctx context.Context, db database, number string) error {
	id, err := strconv.Atoi(number)
	if err != nil {
		return errUsage
	}
	notes, err := db(ctx, "SELECT * FROM notes WHERE id = $1 AND attachment <> ''", id)
	if err != nil {
		return err
	}
	if len(notes) == 0 {
		return fmt.Errorf("there is no note %d with an attachment; see `notes list`", id)
	}
	return download(ctx, notes[0].Attachment, os.Stdout)
}
