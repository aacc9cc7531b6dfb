package docs

import (
	"bytes"
	"hash/maphash"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
)

// An address is the hash of a path's last two names, and of its last. A site
// may serve its documents below any prefix, so the rest tells little.
type address struct{ long, short uint32 }

var addressSeed = sync.OnceValue(maphash.MakeSeed)

func addressOf(name string) address {
	name = strings.ToLower(strings.Trim(name, "/"))
	for _, suffix := range []string{".md", ".mdx", ".markdown", ".html", "/index", "/readme"} {
		name = strings.TrimSuffix(name, suffix)
	}
	last := strings.LastIndexByte(name, '/')
	before := strings.LastIndexByte(name[:max(last, 0)], '/')
	return address{uint32(maphash.String(addressSeed(), name[before+1:])), uint32(maphash.String(addressSeed(), name[last+1:]))}
}

// linksOf returns the other documents that one links to, each once.
func linksOf(name string, text []byte) []address {
	links := map[address]bool{}
	_, text, _ = bytes.Cut(text, []byte("]("))
	for rest := range bytes.SplitSeq(text, []byte("](")) {
		end := bytes.IndexAny(rest, ")#? :\n")
		if end <= 0 || rest[end] == ':' {
			continue
		}
		target := string(rest[:end])
		if target[0] != '/' {
			target = path.Join(path.Dir(name), target)
		}
		links[addressOf(target)] = true
	}
	delete(links, addressOf(name))
	return slices.AppendSeq(make([]address, 0, len(links)), maps.Keys(links))
}

// standings weighs each page by how many others link to it. Writers link to the
// page that explains a thing, and seldom to one that only mentions it.
func (c *corpus) standings() []float32 {
	own, known := make([]address, len(c.files)), map[uint32]bool{}
	for i, f := range c.files {
		own[i] = addressOf(f.Name)
		known[own[i].long] = true
	}
	counts := map[uint32]int{}
	for _, p := range c.pages {
		for _, to := range p.links {
			if known[to.long] {
				counts[to.long]++
			} else {
				counts[to.short]++
			}
		}
	}
	standings := make([]float32, len(own))
	for i, at := range own {
		standings[i] = float32(1 + linkWeight*math.Log1p(float64(max(counts[at.long], counts[at.short]))))
	}
	return standings
}
