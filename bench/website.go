package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
)

// website returns a Next.js repository with that many files. Of every 20, there
// are 2 pages, 1 API route, 5 components, 2 documents, 7 modules, 2 style sheets
// and 1 image.
func (a *arena) website(ctx context.Context, files int) (string, error) {
	random := rand.New(rand.NewPCG(1, 2))
	w := writer{rand.NewZipf(random, 1.1, 4, 20_000)}
	return a.repository(ctx, "website", files, w.file)
}

// A writer draws words as unevenly as a language does.
type writer struct{ words *rand.Zipf }

var commonWords = strings.Fields("the to a of and in is you for with page route request user cache session token deploy server configure")

func (w writer) prose(words int) string {
	var text strings.Builder
	for range words {
		n := int(w.words.Uint64())
		if n < len(commonWords) {
			text.WriteString(commonWords[n])
			n = 0
		}
		for ; n > 0; n /= 60 {
			text.Write([]byte{"bcdfglmnprst"[n%12], "aeiou"[n/12%5]})
		}
		text.WriteByte(' ')
	}
	return strings.TrimSpace(text.String())
}

func (w writer) file(i int) (name, text string) {
	area := fmt.Sprintf("area%d/part%d", i/2000, i/100%20)
	switch kind := i % 20; {
	case i == 0:
		return "package.json", `{"name": "website", "version": "1.0.0", "dependencies": {"next": "^15.0.0", "react": "^19.0.0"}}`
	case i == 1:
		return ".gitignore", "node_modules\n.next\n/out\n/coverage\n*.log\n.env*\n.DS_Store\n*.tsbuildinfo\n"
	case i%2000 == 3:
		return fmt.Sprintf("app/area%d/layout.tsx", i/2000), w.view("default function Layout", i)
	case kind < 2:
		return fmt.Sprintf("app/%s/page%d/page.tsx", area, i), w.view("default function Page", i)
	case kind < 3:
		return fmt.Sprintf("app/api/%s/item%d/[id]/route.ts", area, i), w.module(i, "GET", "PUT", "DELETE")
	case kind < 8:
		return fmt.Sprintf("components/%s/Card%d.tsx", area, i), w.view(fmt.Sprint("function Card", i), i)
	case kind < 10:
		text = "# " + w.prose(3) + "\n"
		for range 5 {
			text += fmt.Sprintf("\n## %s\n\n%s.\n%s `%s()`.\n", w.prose(3), w.prose(40), w.prose(40), w.prose(1))
		}
		return fmt.Sprintf("docs/%s/guide%d.md", area, i), text
	case kind < 17:
		return fmt.Sprintf("lib/%s/module%d.ts", area, i), w.module(i,
			"load", "save", "remove", "search", "count", "check")
	case kind < 19:
		return fmt.Sprintf("components/%s/Card%d.module.css", area, i), strings.Repeat(".card {\n  display: flex;\n  padding: 1rem;\n}\n", 20)
	}
	return fmt.Sprintf("public/%s/icon%d.svg", area, i), "<svg>" +
		strings.Repeat(`<path d="M0 0h24v24H0z"/>`, 40) + "</svg>\n"
}

func (w writer) view(declaration string, i int) string {
	text := fmt.Sprintf(`import Link from "next/link";
import { useState } from "react";

type Props = { title: string; count?: number; onSelect?: (id: number) => void };

export %s({ title, count = 0, onSelect }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <section className="card" onClick={() => setOpen(!open)}>
`, declaration)
	for range 6 {
		text += fmt.Sprintf("      <p className=\"row\" onClick={() => onSelect?.(%d)}>\n        {title}: %s <Link href=\"/\">{count}</Link>\n      </p>\n", i, w.prose(12))
	}
	return text + "    </section>\n  );\n}\n"
}

func (w writer) module(i int, functions ...string) string {
	text := "import { db } from \"@/lib/db\";\n"
	for _, name := range functions {
		text += fmt.Sprintf(`
// %s.
export async function %s(request: Request): Promise<Response> {
  const rows = await db.query("item%d", { url: request.url, limit: 20 });
  return Response.json(rows.filter((row) => row.visible));
}
`, w.prose(10), name, i)
	}
	return text
}
