package ux

import (
	"context"
	_ "embed"
	"fmt"
	"html"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"drawbridge/internal/lifecycle/design"
)

//go:embed wireframe.css
var wireframeCSS string

// A page is one thing to take pictures of.
type page struct {
	id, stateID, theme, title, address string
	html                               []byte
}

// serveWireframes draws the screens with the Design Profile's tokens, and serves
// them on a loopback port until stop is called.
func (u *Contract) serveWireframes(ctx context.Context) (pages []page, stop func(), err error) {
	profile, err := design.Load(u.Project)
	if err != nil {
		return nil, nil, err
	}
	tokens, theme := design.Starter().Tokens("light"), "light"
	if profile != nil {
		theme = profile.MainTheme()
		maps.Copy(tokens, design.Starter().Tokens(theme))
		maps.Copy(tokens, profile.Tokens(theme))
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	mux := http.NewServeMux()
	for screens := range slices.Chunk(u.Screens, (len(u.Screens)+maxPages-1)/maxPages) {
		s := screens[0]
		route, text := "/__cocoux/"+u.Feature.ID+"/"+s.ID, []byte(u.wireframe(screens, tokens))
		pages = append(pages, page{s.ID, u.stateID(s.ID, "initial"), theme, "Wireframe of " + s.Surface, "http://" + listener.Addr().String() + route, text})
		mux.HandleFunc("GET "+route, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = w.Write(text) // the browser reports a page that it did not get
		})
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return pages, func() { server.Close() }, nil
}

func (u *Contract) wireframe(screens []Screen, tokens map[string]string) string {
	var out strings.Builder
	tag := func(name string, texts ...string) {
		for _, text := range texts {
			fmt.Fprintf(&out, "<%s>%s</%[1]s>", name, html.EscapeString(text))
		}
	}
	out.WriteString(`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><style>:root{`)
	for _, name := range slices.Sorted(maps.Keys(tokens)) {
		fmt.Fprintf(&out, "--%s:%s;", name, tokens[name])
	}
	out.WriteString("}</style><style>" + wireframeCSS + "</style>")
	tag("title", u.Feature.Title)
	for _, screen := range screens {
		tag("h1", screen.Surface)
		tag("p", screen.Purpose)
		out.WriteString("<ol>")
		for _, v := range u.Visuals {
			if v.ScreenID == screen.ID {
				tag("li", v.Hierarchy...)
			}
		}
		out.WriteString("</ol><div>")
		for _, s := range u.States {
			if s.ScreenID == screen.ID && s.applies() {
				fmt.Fprintf(&out, "<section class=%q>", s.Kind)
				tag("h2", s.Kind)
				tag("p", s.Content)
				tag("button", s.Actions...)
				out.WriteString("</section>")
			}
		}
		out.WriteString("</div>")
	}
	return out.String()
}
