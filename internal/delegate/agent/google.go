package agent

import (
	"os"
	"path/filepath"

	"drawbridge/internal/sandbox"
)

// AllowGoogleDefaults lets a CLI use Google's Application Default Credentials.
func AllowGoogleDefaults(p *sandbox.Profile, userHome string) {
	const variable = "GOOGLE_APPLICATION_CREDENTIALS"
	p.Env = append(p.Env, variable)
	p.SignIn = append(p.SignIn, filepath.Join(userHome, ".config", "gcloud", "application_default_credentials.json"))
	if file := os.Getenv(variable); filepath.IsAbs(file) {
		p.SignIn = append(p.SignIn, file)
	}
}
