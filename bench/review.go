package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"drawbridge/internal/lifecycle/capture"
)

// review measures the first screen of a large plan beside that of a small one.
func review(ctx context.Context, a *arena) ([]row, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	project, err := a.project(ctx, 5_000)
	if err != nil {
		return nil, err
	}
	base, err := a.reviewPage(ctx, project)
	if err != nil {
		return nil, err
	}
	var pages [2]string
	for i, files := range []int{2_000, 20} {
		args := []string{"--", "sh", "-c", `for file; do echo "// edited" >> "$file"; done`, "sh"}
		for n := range files {
			args = append(args, generatedName(n))
		}
		id, err := a.plan(ctx, project, args...)
		if err != nil {
			return nil, err
		}
		defer a.run(ctx, project, a.binary, "deny", id) //nolint:errcheck // the arena is thrown away
		pages[i] = base + "plans/" + id
	}
	served, err := a.firstScreen("served", pages, func(page string) error {
		_, err := fetchPage(ctx, page)
		return err
	})
	if err != nil {
		return nil, err
	}
	browser, err := capture.Start(ctx, "")
	if err != nil {
		fmt.Fprintln(os.Stderr, "not measuring in a browser:", err)
		return []row{served}, nil
	}
	defer browser.Close()
	if err := chromedp.Do(browser.Context(), chromedp.EmulateViewport(1280, 800)); err != nil {
		return nil, err
	}
	painted, err := a.firstScreen("in Chromium", pages, func(page string) error {
		if err := chromedp.Do(browser.Context(), chromedp.Navigate(page)); err != nil {
			return err
		}
		_, err := chromedp.Run(browser.Context(),
			chromedp.Poll[bool](`performance.getEntriesByName("first-contentful-paint").length > 0`))
		return err
	})
	return []row{served, painted}, err
}

func (a *arena) firstScreen(how string, pages [2]string, open func(page string) error) (row, error) {
	r := row{measure: "first screen of 2,000 files, " + how, unit: "ms", peer: "a plan of 20 files"}
	for range a.rounds {
		for i, samples := range []*[]float64{&r.ours, &r.theirs} {
			time.Sleep(200 * time.Millisecond) // what the last page loads afterwards must not count against this one
			start := time.Now()
			if err := open(pages[i]); err != nil {
				return r, err
			}
			*samples = append(*samples, time.Since(start).Seconds()*1000)
		}
	}
	return r, nil
}

// reviewPage serves the page until ctx ends, and returns where its link leads.
func (a *arena) reviewPage(ctx context.Context, project string) (string, error) {
	config := filepath.Join(a.state, "config.toml")
	if err := errors.Join(os.MkdirAll(a.state, 0o700),
		os.WriteFile(config, []byte("scripted_approval = true\n"), 0o600)); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, a.binary, "review", "--no-open")
	cmd.Dir = project
	cmd.Env = a.env
	out, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = cmd.Wait() })
	link, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("drawbridge review printed no link: %w", err)
	}
	return fetchPage(ctx, strings.TrimSpace(link))
}

// fetchPage reads a page, and returns its address after any redirect.
func fetchPage(ctx context.Context, address string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the review page answered %s", resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.Request.URL.String(), err
}
