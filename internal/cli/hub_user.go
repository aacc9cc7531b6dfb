package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"drawbridge/internal/fault"
	"drawbridge/internal/hub"
	"drawbridge/internal/hub/account"
	"drawbridge/internal/text/textfile"
)

func (a *front) hubUser() *cobra.Command {
	cmd := &cobra.Command{
		Use: "user", Short: "Manage the accounts that can sign in to a hub",
		Long: "Manage the accounts that can sign in to a hub, whether it runs or not.\nA password is asked for on the terminal, or read as one line from standard input.",
		Example: `  drawbridge hub user add ada
  drawbridge hub user password ada < password.txt`,
	}
	cmd.AddCommand(
		&cobra.Command{Use: "add NAME", Short: "Add an account", Args: oneAccount, RunE: onAccounts(a.addUser)},
		&cobra.Command{Use: "list", Short: "List the accounts", Args: noArgs, RunE: onAccounts(a.listUsers)},
		&cobra.Command{Use: "password NAME", Short: "Set a password, and sign the account out everywhere", Args: oneAccount, RunE: onAccounts(a.setPassword)},
		&cobra.Command{Use: "remove NAME", Short: "Remove an account; its tenants and their keys stay", Args: oneAccount, RunE: onAccounts(a.removeUser)},
	)
	return cmd
}

func oneAccount(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usagef("give one account name, and no password: that is asked for, or read from standard input")
	}
	_, err := account.Name(args[0])
	return err
}

func onAccounts(run func(context.Context, *account.Directory, []string) error) func(*cobra.Command, []string) error {
	return onHub(func(ctx context.Context, c hub.Config, args []string) error {
		db, err := hub.OpenStore(ctx, c)
		if err != nil {
			return err
		}
		defer db.Close()
		return run(ctx, account.New(db), args)
	})
}

func (a *front) addUser(ctx context.Context, accounts *account.Directory, args []string) error {
	if existing, err := accounts.Find(ctx, args[0]); err == nil {
		return account.Taken(existing.Name)
	}
	password, err := readPassword(ctx)
	if err != nil {
		return err
	}
	added, err := accounts.Add(ctx, args[0], password)
	if err != nil {
		return err
	}
	return a.reportUser(added, "Added the account %s.")
}

func (a *front) listUsers(ctx context.Context, accounts *account.Directory, _ []string) error {
	all, err := accounts.List(ctx)
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(all)
	case len(all) == 0:
		say("This hub has no accounts. Add one with `drawbridge hub user add NAME`.")
		return nil
	}
	var rows [][]string
	for _, user := range all {
		rows = append(rows, []string{user.Name, user.ID, user.Created.Local().Format(time.DateOnly)})
	}
	return printTable("NAME ID ADDED", rows)
}

func (a *front) setPassword(ctx context.Context, accounts *account.Directory, args []string) error {
	user, err := accounts.Find(ctx, args[0])
	if err != nil {
		return err
	}
	password, err := readPassword(ctx)
	if err != nil {
		return err
	}
	if err := accounts.SetPassword(ctx, user.Name, password); err != nil {
		return err
	}
	return a.reportUser(user, "Set a new password for %s, who must sign in again everywhere.")
}

func (a *front) removeUser(ctx context.Context, accounts *account.Directory, args []string) error {
	user, err := accounts.Find(ctx, args[0])
	if err != nil {
		return err
	}
	if err := accounts.Remove(ctx, user.Name); err != nil {
		return err
	}
	return a.reportUser(user, "Removed the account %s. Its tenants stay, and their keys still work; "+
		"`drawbridge hub tenants transfer` gives them a new owner.")
}

func (a *front) reportUser(user account.Account, done string) error {
	if a.json {
		return printJSON(user)
	}
	say(done, user.Name)
	return nil
}

// readPassword asks twice on a terminal, and otherwise reads standard input.
func readPassword(ctx context.Context) (string, error) {
	if !isTerminal(os.Stdin) {
		// Enough to show that a password is too long, even in UTF-16.
		text, err := io.ReadAll(io.LimitReader(os.Stdin, 4*account.MaxPassword))
		password := strings.TrimRight(string(textfile.Decode(text)), "\r\n")
		if err == nil && password == "" {
			err = fault.New(fault.InvalidInput, "standard input holds no password").
				Then("pipe one in, or run this on a terminal")
		}
		return password, err
	}
	password, err := askHidden(ctx, "Password: ")
	if err != nil {
		return "", err
	}
	if err := account.CheckPassword(password); err != nil {
		return "", err
	}
	again, err := askHidden(ctx, "Password again: ")
	if err == nil && again != password {
		err = fault.New(fault.InvalidInput, "the two passwords differ, so nothing was changed").
			Then("run the command again")
	}
	return password, err
}

// askHidden gives the terminal its echo back even after Ctrl-C.
func askHidden(ctx context.Context, question string) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	fmt.Fprint(os.Stderr, question)
	defer fmt.Fprintln(os.Stderr)
	var answer []byte
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = term.ReadPassword(fd)
		done <- err
	}()
	select {
	case err := <-done:
		return string(answer), err
	case <-ctx.Done():
		_ = term.Restore(fd, state)
		return "", ctx.Err()
	}
}
