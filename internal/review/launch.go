package review

import (
	"context"
	"errors"
	"html"
	"os"
	"os/exec"
	"runtime"

	"drawbridge/internal/home"
)

// ErrNoDesktop means that there is no screen to open a browser on.
var ErrNoDesktop = errors.New("no desktop")

func launcher() ([]string, error) {
	switch {
	case runtime.GOOS == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}, nil
	case runtime.GOOS == "darwin" && os.Getenv("SSH_CONNECTION") == "":
		return []string{"open"}, nil
	case runtime.GOOS != "darwin" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "":
		return []string{"xdg-open"}, nil
	}
	return nil, ErrNoDesktop
}

// Launch opens a link in the person's browser. Any process can read another's
// arguments, so the browser is given a page that leads to the link, in the
// folder that every sandbox hides. Call remove when the link is no longer needed.
func (s *Server) Launch(ctx context.Context, link string) (remove func(), err error) {
	argv, err := launcher()
	if err != nil {
		return nil, err
	}
	if err := home.MakeDir(s.home.Path()); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(s.home.Path(), "review-*.html")
	if err != nil {
		return nil, err
	}
	remove = func() { _ = os.Remove(file.Name()) }
	_, err = file.WriteString(`<!doctype html><title>Drawbridge</title><meta http-equiv="refresh" content="0; url=` +
		html.EscapeString(link) + `">`)
	// The launcher may become the browser, which must outlive this command.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), argv[0], append(argv[1:], file.Name())...)
	detach(cmd)
	if err = errors.Join(err, file.Close()); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		remove()
		return nil, err
	}
	go func() { _ = cmd.Wait() }()
	return remove, nil
}
