package ignore_test

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"drawbridge/internal/sys/ignore"
	"drawbridge/internal/testkit"
)

func FuzzPatternsAgreeWithGit(f *testing.F) {
	if runtime.GOOS == "windows" {
		f.Skip("the names are not all valid there")
	}
	f.Add("*.log\n!x.log\r\n/d/**/a", "d/e/a")
	f.Add("[![:alpha:]-]\\ \n#a", "1 ")
	f.Add("\uFEFF**/e/\n!?", "e/é")
	f.Add("d/[^/]*\n**\\/a", "d/e/a")
	// Git fails when it finds nothing ignored.
	top := testkit.Repo(f, map[string]string{ignore.FileName: "/always\n"})
	// Versions of git differ on these: see TestStarsAfterANameStayInItsFolder.
	starsAfterName := regexp.MustCompile(`(?m)^[^*?[\\\n]*[^*?[\\\n/]\*\*`)
	f.Fuzz(func(t *testing.T, text, name string) {
		if !fs.ValidPath(name) || name == "." || len(name) > 200 || strings.Contains(text+name, "\x00") || starsAfterName.MatchString(text) {
			t.Skip()
		}
		write(t, filepath.Join(top, "in", ignore.FileName), text)
		agreeWithGit(t, top, []string{"always", "in/" + name, "in/a", "in/d/a", "in/d/e/x.log"}, strconv.Quote)
	})
}
