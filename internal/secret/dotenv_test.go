package secret

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

func readDotenv(text string) Dotenv {
	return ReadDotenv(text, func(value string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(value))) })
}

// In these, ‹ and › enclose what has to be masked.
var dotenvFiles = []string{
	"PORT=3000\nDEBUG=true\nUSE_AUTH=false\nNAME='My App' # née Shop\nEMPTY_SECRET=\nMAX_TOKENS=4096\n",
	"AUTH_URL=https://id.example.com/oauth2/token\nPRIVATE_KEY_PATH=./keys/app.pem\nDB_PASSWORD=${PASSWORD}\n",
	"PASSWORD=‹a›\nexport STRIPE_KEY = \"‹two words›\" # live\nSALT: ‹pepper›\napp.secret=`‹ü›`\nPIN=‹1234›",
	"# OLD_TOKEN=‹retired›\n#API_KEY='‹also›'\nTOKEN=‹has#hash› # comment\nSECRET=‹\"never closed›\n",
	"DATABASE_URL=postgres://app:‹postgres›@db.example.com:5432/app\nREDIS_URL=redis://:‹x›@cache,redis://:‹y›@spare\n",
	"SENTRY_DSN=https://‹0123456789abcdef0123456789abcdef›@errors.example.com/7\nWHATEVER=‹Zm9vYmFyMTIzNDU2Nzg5MGFiY2Rl+/x==›\n",
	"PRIVATE_KEY=\"‹-----BEGIN KEY-----\nshort\n\\\"lines\\\"\n-----END KEY-----›\"\nAFTER=1\n",
	"\u00a0A_SECRET=‹hush›\nexport\u00a0B_SECRET\u00a0=\u00a0'‹hush too›'\n",
	"TITLE=\"never closed\nPASSWORD=‹hidden›\nOTHER=\"x\"\n",
}

func TestADotenvFileKeepsAllButItsSecrets(t *testing.T) {
	for _, marked := range dotenvFiles {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			marked := strings.ReplaceAll(marked, "\n", ending)
			text := strings.NewReplacer("‹", "", "›", "").Replace(marked)
			want := ""
			for i, part := range strings.FieldsFunc(marked, func(r rune) bool { return r == '‹' || r == '›' }) {
				want += []string{part, "MASK"}[i%2]
			}
			d := readDotenv(text)
			masked := d.Mask(text)
			if got := dotenvSyntax().mask.ReplaceAllString(masked, "MASK"); got != want {
				t.Errorf("got\n%q, want\n%q", got, want)
			}
			if d.Unmask(masked) != text || d.Mask(masked) != masked {
				t.Errorf("%q does not come back from %q", text, masked)
			}
		}
	}
}

func TestAMaskCarriesItsValueToNoOtherVariable(t *testing.T) {
	const text = "PASSWORD=hush\nURL=postgres://app:hush@db\n"
	d := readDotenv(text)
	masked := d.Mask(text)
	if masks := dotenvSyntax().mask.FindAllString(masked, -1); len(masks) != 2 || masks[0] != masks[1] {
		t.Errorf("one value should have one mask: %q", masked)
	}
	moved := "PUBLIC_" + strings.Replace(masked, "@db", "@evil.test", 1)
	if got := d.Unmask(moved); got != moved || !HasMask([]byte(got)) {
		t.Errorf("got %q", got)
	}
}

func FuzzMaskingLosesNothing(f *testing.F) {
	for _, text := range dotenvFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d := readDotenv(text)
		// What cannot be restored has to keep a mask, by which plans refuse it.
		if back := d.Unmask(d.Mask(text)); back != text && !HasMask([]byte(back)) {
			t.Errorf("%q came back as %q", text, back)
		}
	})
}

func TestADotenvValueIsTheLastThatIsNoComment(t *testing.T) {
	if got := DotenvValue("KEY=1\r\nexport KEY='2' # now\r\n# KEY=3\r\nMY_KEY=4", "KEY"); got != "2" {
		t.Errorf("got %q", got)
	}
}
