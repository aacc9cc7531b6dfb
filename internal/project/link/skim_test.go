package link

import (
	"slices"
	"strings"
	"testing"
)

const gaveUp = "gave up"

var skims = []struct{ text, want string }{
	{`x = <a href="/a" to='/b'>it's "{y}</a>`, "1 /a"},
	{"x = <Link\n  /* c */ to={'/a'} {...rest} icon={<a\nhref=\"/b\" />} />", "2 /a, 3 /b"},
	{"x = <a href={`/a/${id}`} />, <a href={url} />, <a href={`/b`} />, <form action={save} />", "1 {…}, 1 {…}, 1 /b"},
	{`x = <><ui.Link href="/a" /><router-link to="/b"></router-link></>`, "1 /a, 1 /b"},
	{"s = '<a href=\"/no\" />' + `\n<a href=\"/no\" />${<a href=\"/a\" />}` // <a href=\"/no\" />", "2 /a"},
	{`r = /[/"]<a href="no" \/>/g; x = <a href="/a" />`, "1 /a"},
	{`if (a) /"/.test(b); x = (c) / 2 / <a href="/a" />`, "1 /a"},
	{`n = a++ / b! / c.in / d[0] << 1; x = y ? <a href="/a" /> : !<a href="/b" />`, "1 /a, 1 /b"},
	{`const [a] = useState<Map<string, B>>(); function f() { return <a href="/a" /> }`, "1 /a"},
	{`x = <a href="/a?b=1&copy=2" />`, "1 /a?b=1&copy=2"},

	{`x = <a href="/a?b=1&amp;c=2" />`, gaveUp},
	{`const HOME = "/"; x = <a href={HOME} />`, gaveUp},
	{`x = <a href={"/a" as Route} />`, gaveUp},
	{`x = <a href={"/a" + "/b"} />`, gaveUp},
	{`x = <a href={"/\u0061"} />`, gaveUp},
	{`f = <T,>(x: T) => <a href="/a" />`, gaveUp},
	{`type F = <T>(x: T) => T; x = <a href="/a" />`, gaveUp},
	{`{} /"/.test(a); x = <a href="/a" />`, gaveUp},
	{"// c\rx = <a href=\"/a\" />", gaveUp},
	{"x = <a href=\"/\x87\" />", gaveUp},
	{`x = <a href="/a"></b>`, gaveUp},
	{`x = (<a href="/a" />`, gaveUp},
	{"x = " + strings.Repeat("<b>", 300) + strings.Repeat("</b>", 300), gaveUp},
}

func TestSkimmingFindsLinksOrGivesUp(t *testing.T) {
	for _, s := range skims {
		got := gaveUp
		if links, ok := skimJSX([]byte(s.text)); ok {
			got = listed(links)
		}
		if got != s.want {
			t.Errorf("%.80s: got %q, want %q", s.text, got, s.want)
		}
	}
}

func FuzzSkimmingAgreesWithTheParser(f *testing.F) {
	for _, s := range skims {
		f.Add(s.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		links, ok := skimJSX([]byte(text))
		if !ok {
			return
		}
		if d, err := extract("a.tsx", []byte(text)); err == nil && !slices.Equal(links, d.links) {
			t.Errorf("skimmed %v, but parsed %v", links, d.links)
		}
	})
}
