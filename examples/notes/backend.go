package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
)

// settings are the variables that `drawbridge tenant env` writes.
type settings map[string]string

func readSettings(path string) (settings, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; run `drawbridge tenant env` in this folder", err)
	}
	s := settings{}
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		value, _, _ = strings.Cut(strings.ReplaceAll(value, "\t", " "), " #")
		s[strings.TrimSpace(name)] = strings.Trim(value, ` '"`)
	}
	return s, nil
}

// postgres is a database, reached with an ordinary driver.
func (s settings) postgres(ctx context.Context, sql string, params ...any) ([]note, error) {
	conn, err := pgx.Connect(ctx, s["DRAWBRIDGE_DATABASE_URL"])
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, err := conn.Query(ctx, sql, params...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[note])
}

// sqlite is a database, reached through the hub.
func (s settings) sqlite(ctx context.Context, sql string, params ...any) ([]note, error) {
	body, err := json.Marshal(struct {
		Query  string `json:"query"`
		Params []any  `json:"params,omitempty"`
	}{sql, params})
	if err != nil {
		return nil, err
	}
	var answer struct {
		Rows      []note `json:"rows"`
		Truncated bool   `json:"truncated"`
	}
	if err = s.call(ctx, http.MethodPost, "sqlite", "", bytes.NewReader(body), &answer); answer.Truncated {
		err = fmt.Errorf("the hub sent only the first %d notes", len(answer.Rows))
	}
	return answer.Rows, err
}

// upload stores a file, and returns the URL at which anyone can read it.
func (s settings) upload(ctx context.Context, path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var answer struct {
		URL string `json:"url"`
	}
	err = s.call(ctx, http.MethodPut, "object-storage", "/"+url.PathEscape(filepath.Base(path)),
		bytes.NewReader(content), &answer)
	return answer.URL, err
}

func (s settings) call(ctx context.Context, method, resource, path string, body io.Reader, answer any) error {
	base := s["DRAWBRIDGE_"+strings.ToUpper(strings.ReplaceAll(resource, "-", "_"))+"_URL"]
	if base == "" {
		return fmt.Errorf("the settings have no %s; run `drawbridge tenant provision %[1]s`, then `drawbridge tenant env`", resource)
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, body)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s["DRAWBRIDGE_APPLICATION_KEY"])
	var reply bytes.Buffer
	if err := send(request, &reply); err != nil {
		return err
	}
	return json.Unmarshal(reply.Bytes(), answer)
}

func download(ctx context.Context, link string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return err
	}
	return send(request, to)
}

func send(request *http.Request, to io.Writer) error {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("%w; `drawbridge tenant status` checks the hub, and starts an embedded one", err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		return fmt.Errorf("the hub answered %s: %s", response.Status, bytes.TrimSpace(reason))
	}
	_, err = io.Copy(to, response.Body)
	return err
}
