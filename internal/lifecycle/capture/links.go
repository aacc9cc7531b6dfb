package capture

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	maxLinks    = 500
	linkTimeout = 30 * time.Second // a development server compiles a page on its first request
)

// checkLinks requests each of a page's links to its own origin, and follows no
// redirect out of it.
func checkLinks(ctx context.Context, p *Page, links []string, within confinement) {
	slices.Sort(links)
	links = slices.Compact(links)
	if len(links) > maxLinks {
		p.add(Finding{Check: Links, Where: p.URL, Message: fmt.Sprintf("the page has %d links, over the limit of %d that are checked", len(links), maxLinks)})
		return
	}
	client := &http.Client{Timeout: linkTimeout, Transport: &http.Transport{DialContext: within.dial}}
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if next.URL.Scheme != via[0].URL.Scheme || next.URL.Host != via[0].URL.Host {
			return http.ErrUseLastResponse
		}
		if len(via) >= 10 {
			return fmt.Errorf("%d redirects in a row", len(via))
		}
		return nil
	}
	defer client.CloseIdleConnections()
	failures := make([]error, len(links))
	var group errgroup.Group
	group.SetLimit(6)
	for i, link := range links {
		group.Go(func() error {
			failures[i] = reach(ctx, client, link)
			return nil
		})
	}
	_ = group.Wait() // the failures are kept by link
	for i, err := range failures {
		if err != nil {
			p.add(Finding{Check: Links, Where: links[i], Message: err.Error()})
		}
	}
}

func reach(ctx context.Context, client *http.Client, link string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return err
	}
	// Servers of single-page applications answer only those who ask for HTML.
	request.Header.Set("Accept", "text/html,*/*;q=0.8")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// A page that asks for a sign-in exists.
	if status := response.StatusCode; status >= 400 && status != http.StatusUnauthorized &&
		status != http.StatusForbidden {
		return fmt.Errorf("the server answered %d", status)
	}
	return nil
}
