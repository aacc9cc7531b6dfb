package secret

import (
	"encoding/base64"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// Keys are assembled as the tests run, so that the repository holds none.
func noise(n int) string { return strings.Repeat("q7Zp"+"2LmX"+"9vRt"+"4KbN"+"w8", n/18+1)[:n] }

var (
	githubToken = "ghp_" + noise(36)
	plain       = "hunter2" + "hunter2"
	pemHeader   = "-----BEGIN RSA " + "PRIVATE KEY-----"
	pemFooter   = "-----END RSA " + "PRIVATE KEY-----"
)

// In each text, § marks the place of the value.
var secrets = []struct{ path, text, value, rule string }{
	{"a.go", `id := "§"`, "AKIA" + strings.ToUpper(noise(16)), "AWS access key"},
	{"a.go", `token := "§"`, githubToken, "GitHub token"},
	{"a.json", `"one\n§"`, githubToken, "GitHub token"},
	{"a.bin", "\x00\x01§\x00", githubToken, "GitHub token"},
	{"a.md", "use §.", "glpat-" + noise(20), "GitLab token"},
	{"a.md", "§", "xoxb-" + "1234-5678-" + noise(24), "Slack token"},
	{"a.md", "§", "sk_live_" + noise(24), "Stripe key"},
	{"a.md", "§", "whsec_" + noise(32), "webhook signing secret"},
	{"a.md", "§", "sk-" + noise(48), "OpenAI API key"},
	{"a.md", "§", "sk-proj-" + noise(80), "OpenAI API key"},
	{".env.example", "ANTHROPIC_API_KEY=§", "sk-ant-" + "api03-" + noise(90), "Anthropic API key"},
	{"a.md", "§", "AIza" + noise(35), "Google API key"},
	{"a.md", "§", "npm_" + noise(36), "npm token"},
	{"a.md", "§", "eyJ" + noise(20) + ".eyJ" + noise(30) + "." + noise(43), "JSON Web Token"},
	{"a.md", "§", "coh_man_" + strings.ToLower(noise(20)), "tenant management key"},
	{"a.md", "§", "coh_app_" + strings.Repeat("a", 20), "tenant application key"},
	{"a.md", "§", "mcp_rt_" + noise(43), "account token"},
	{"a.md", "postgres://app:§@db.internal/app", plain, "password in a URL"},
	{"a.md", "redis://:§@localhost:6379", noise(24), "password in a URL"},
	{"a.sh", `curl -H "Authorization: Bearer §"`, noise(30), "bearer token"},
	{"a.md", "Basic §", base64.StdEncoding.EncodeToString([]byte("ann:" + plain)), "basic authentication credentials"},
	{"a.json", `{"password": "§"}`, plain, "password"},
	{"a.json", `{"password":"§"}`, "s3cr3t" + "P@ssw0rd", "password"},
	{"a.log", `"{\"password\":\"§\"}"`, plain, "password"},
	{"a.sh", `DB_PASSWORD="§"`, "correcthorse" + "batterystaple", "password"},
	{"a.sh", "PGPASSWORD=§ psql", plain, "password"},
	{"a.yml", "  password: § # live\r", plain, "password"},
	{"a.py", `env['DB_PASS'] = '§'`, "Summer" + "2024!", "password"},
	{"a.ts", `const accessToken = "§";`, noise(24), "access token"},
	{"a.ts", `const apiKey: string = "§";`, noise(24), "API key"},
	{"a.go", `token := "§"`, "abc123" + "def456ghi789", "access token"},
	{"a.go", `get("/v1?api_key=§&page=2")`, noise(24), "API key"},
	{".env.example", "AWS_SECRET_ACCESS_KEY=§", noise(20) + "/" + noise(19), "API key"},
	{"a.cs", `var db = "Server=db;Uid=app;Pwd=§;";`, "Vq7kLm" + "29xTz4", "password"},
	{"a.java", `open("Server=db; Password=§")`, "Vq7kLm" + "29xTz4", "password"},
	{"a.config", `connectionString="Server=db;Pwd=§;Pooling=true"`, "Vq7kLm" + "29xTz4", "password"},
	{"a.xml", "<server><password>§</password></server>", plain, "password"},
	{"a.xml", "<db:userPassword>§</db:userPassword>", plain, "password"},
	{"a.xml", `<add key="DbPassword" value="§"/>`, plain, "password"},
	{"a.toml", `client_secret = "§"`, noise(32), "secret"},
	{"a.go", `k := "` + pemHeader + `\n§\n` + pemFooter + `"`, noise(64), "private key"},
}

func TestSecretsAreFoundAndRedacted(t *testing.T) {
	for _, tt := range secrets {
		with := func(value string) string { return "first\n" + strings.Replace(tt.text, "§", value, 1) + "\nlast" }
		text := with(tt.value)
		if got, want := Introduced(tt.path, nil, []byte(text)), (Finding{Rule: tt.rule, Line: 2}); len(got) != 1 || got[0].Rule != want.Rule || got[0].Line != want.Line {
			t.Errorf("%s: found %v, want %v", tt.text, got, want)
		}
		if got, want := Redact(text), with(Marker); got != want {
			t.Errorf("Redact = %q, want %q", got, want)
		}
	}
}

func TestOrdinaryTextPasses(t *testing.T) {
	for _, text := range []string{
		"docs/basic usage.md", "Basic configuration", "Bearer authentication", "Bearer YOUR_ACCESS_TOKEN",
		"API_KEY=your-api-key", "PASSWORD=changeme", "TOKEN=xxxxxxxxxxxxxxxx", `token: "<token>"`,
		`password: "${DB_PASSWORD}"`, "PASSWORD=$DB_PASSWORD", "token: ${{ secrets.GITHUB_TOKEN }}",
		"password = process.env.DB_PASSWORD", "AKIA" + "IOSFODNN7EXAMPLE", "ghp_" + strings.Repeat("x", 36),
		"postgres://user:password@localhost", "postgres://postgres:postgres@db", "https://a.test:8080/@me",
		`password: "Enter your password"`, `password: "Passwort"`, `password: "current-password"`,
		`password: "Required!"`, `password: "Password*"`, `password: "auth.errors.weak"`,
		`token = "X-Amz-Security-Token"`, `secret: "/run/secrets/db1"`, `apiKey = "OPENAI_API_KEY"`,
		"token: oauth2Token,", "secret = sha256(input)", "password: hashedPassword", "secret: db-tls-2024",
		`"js-tokens": "^4.0.0"`, `"next-auth": "5.0.0-beta.25"`, `"integrity": "sha512-` + noise(86) + `=="`,
		`cacheKey = "` + noise(32) + `"`, `nextPageToken: "` + noise(32) + `"`, "task-" + noise(40),
		"mcp_at_least_one_server_is_needed", pemHeader + "\n...\n" + pemFooter,
		"-----BEGIN CERTIFICATE-----\n" + noise(64), "password=" + Marker,
		`get "/account/reset_password" => "accounts#reset_password"`, "<password>${env.DB_PASSWORD}</password>",
		`<input name="password" value="Password">`,
	} {
		if got := Introduced("notes.txt", nil, []byte(text)); got != nil {
			t.Errorf("%q: found %v", text, got)
		}
		if got := Redact(text); got != text {
			t.Errorf("Redact(%q) = %q", text, got)
		}
	}
}

func TestIntroduced(t *testing.T) {
	key := pemHeader + "\n" + noise(64) + "\n" + noise(50) + "\n" + pemFooter
	for _, tt := range []struct {
		name, path, before, after string
		want                      []Finding
	}{
		{"moved", "a.md", githubToken, "now here:\n" + githubToken, nil},
		{"old value, new name", "a.sh", "X=" + plain, "PASSWORD=" + plain, nil},
		{"rotated", "a.md", githubToken, githubToken + "\n" + githubToken + "2", []Finding{{"GitHub token", 2, false}}},
		{"one finding for a block", "a.md", "", key, []Finding{{"private key", 2, false}}},
		{"a guess", "a.sh", "", "PASSWORD=" + plain, []Finding{{"password", 1, true}}},
		{"identifier in source", "a.py", "", "password = " + plain, nil},
		{"assignment in a binary", "a.bin", "", "\x00password=" + plain, nil},
	} {
		if got := Introduced(tt.path, []byte(tt.before), []byte(tt.after)); !slices.Equal(got, tt.want) {
			t.Errorf("%s: found %v, want %v", tt.name, got, tt.want)
		}
	}
}

func TestRedactPrivateKeyLineByLine(t *testing.T) {
	block := func(lines ...string) string {
		return pemHeader + "\r\nProc-Type: 4,ENCRYPTED\r\n\r\n" + strings.Join(lines, "\r\n") + "\r\n" + pemFooter
	}
	if got, want := Redact(block(noise(64), "+"+noise(63), "Ab==")), block(Marker, Marker, Marker); got != want {
		t.Errorf("Redact = %q, want %q", got, want)
	}
}

func TestRedactionHidesNoCode(t *testing.T) {
	for _, tt := range []struct{ text, code string }{
		{`PASSWORD="a1$(./run)"`, "$(./run)"},
		{"PASSWORD=\"abcdefg1`reboot`\"", "reboot"},
		{"PASSWORD=" + plain + ";reboot", ";reboot"},
		{`password = "` + plain + `'+launch+'"`, "launch"},
		{pemHeader + "\n" + noise(64) + "\nreboot now\n" + pemFooter, "reboot now"},
		{pemHeader + "\n" + noise(64) + "\nadmin = true\n" + pemFooter, "admin = true"},
	} {
		if got := Redact(tt.text); !strings.Contains(got, tt.code) {
			t.Errorf("Redact(%q) = %q", tt.text, got)
		}
	}
}

func TestRedactArgs(t *testing.T) {
	argv := []string{
		"x", "--token", "abc", "--password=a b", "--max-tokens", "9", "--token-file", "f",
		"--no-auth", "up", "--api-key", "--quiet", "GH=" + githubToken,
	}
	want := []string{
		"x", "--token", Marker, "--password=" + Marker, "--max-tokens", "9", "--token-file", "f",
		"--no-auth", "up", "--api-key", "--quiet", "GH=" + Marker,
	}
	if got := RedactArgs(argv); !slices.Equal(got, want) || argv[2] != "abc" {
		t.Errorf("RedactArgs = %q, leaving %q", got, argv)
	}
}

func TestRepetitiveInputTakesLinearTime(t *testing.T) {
	for _, unit := range []string{
		"token=", "key=", "key", "key.", `pass="`, "sk-", "sk-ant-", "eyJ-", "://a:", "bearer ", pemHeader,
		pemHeader + "Comment:", "-----BEGIN ", githubToken + "\n", "token" + "Value",
	} {
		text := strings.Repeat(unit, 1<<20/len(unit)) + "=" + noise(20)
		start := time.Now()
		Introduced("a", []byte(strings.Repeat("ghp_", 1<<18)), []byte(text))
		if took := time.Since(start); took > 5*time.Second {
			t.Errorf("1 MiB of %q took %v", unit, took)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, tt := range secrets {
		f.Add(tt.path, strings.Replace(tt.text, "§", tt.value, 1))
	}
	f.Fuzz(func(t *testing.T, path, text string) {
		got := Redact(text)
		for _, ending := range []string{"\n", "\r"} {
			if strings.Count(got, ending) != strings.Count(text, ending) {
				t.Errorf("Redact changed the lines: %q", got)
			}
		}
		if found := Introduced(path, []byte(text), []byte(text)); found != nil {
			t.Errorf("unchanged text introduced %v", found)
		}
		RedactArgs([]string{path, text})
	})
}

// BenchmarkIntroduced scans 256 KiB of source that is dense in keywords.
func BenchmarkIntroduced(b *testing.B) {
	source, err := os.ReadFile("context.go")
	if err != nil {
		b.Fatal(err)
	}
	const size = 256 << 10
	content := slices.Repeat(source, size/len(source)+1)[:size]
	b.SetBytes(size)
	for b.Loop() {
		Introduced("a.go", nil, content)
	}
}
