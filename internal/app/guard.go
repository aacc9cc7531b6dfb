package app

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"drawbridge/internal/fault"
	"drawbridge/internal/home"
	"drawbridge/internal/network"
	"drawbridge/internal/sys/atomicfile"
	"drawbridge/internal/sys/filelock"
	"drawbridge/internal/sys/paths"
	"drawbridge/internal/text/configfile"
)

// SetGuard turns the guard on or off in the person's config. Turning it off needs their consent first.
func SetGuard(ctx context.Context, h *home.Home, on bool) error {
	return editSandboxSetting(ctx, h, "guard", func(home.Config) any { return on })
}

// AllowHosts adds rules to the person's config, where running views find them too. It needs their consent first.
func AllowHosts(ctx context.Context, h *home.Home, rules ...network.Rule) error {
	return editSandboxSetting(ctx, h, "allow", func(config home.Config) any {
		all := config.Sandbox.Allow
		for _, rule := range rules {
			if !slices.Contains(all, rule) {
				all = append(all, rule)
			}
		}
		return all
	})
}

// editSandboxSetting changes one setting, and keeps the rest of the file as the person wrote it.
func editSandboxSetting(ctx context.Context, h *home.Home, name string, value func(home.Config) any) error {
	if err := home.MakeDir(h.Path()); err != nil {
		return err
	}
	lock, err := filelock.Take(ctx, h.Path("config.lock"), time.Minute)
	if err != nil {
		return err
	}
	defer lock.Close()
	config, err := h.Config()
	if err != nil {
		return err
	}
	raw, err := json.Marshal(value(config))
	if err != nil {
		return err
	}
	file := paths.Real(h.ConfigPath()) // it may be a link into the person's dotfiles
	text, err := os.ReadFile(file)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		text, _, err = configfile.Set(configfile.TOML, text, raw, "sandbox", name)
	}
	if err == nil {
		err = atomicfile.Write(file, text, 0o600)
	}
	if err != nil {
		return fault.New(fault.InvalidState, "cannot change %s: %w", h.ConfigPath(), err).
			Then("write %s = %s under [sandbox] there yourself", name, raw)
	}
	return nil
}
