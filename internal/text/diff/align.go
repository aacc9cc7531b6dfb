package diff

import (
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// window is how many lines of each side the lcs package is given at a time.
// It stops searching after about 100 differences and calls the rest replaced,
// which would bury a small change in a large file with many of them.
const window = 48

// A pair is a line that both sides keep, by its index in each.
type pair struct{ a, b int }

// align returns the edits that turn a into b, in order and never adjacent.
func align(a, b []string) []lcs.Diff {
	var edits []lcs.Diff
	var next pair
	keep := func(p pair) {
		if p != next {
			edits = append(edits, lcs.Diff{Start: next.a, End: p.a, ReplStart: next.b, ReplEnd: p.b})
		}
		next = pair{p.a + 1, p.b + 1}
	}
	end := pair{len(a), len(b)}
	for _, anchor := range append(anchors(a, b), end) {
		from := next
		for _, p := range common(a[from.a:anchor.a], b[from.b:anchor.b]) {
			keep(pair{from.a + p.a, from.b + p.b})
		}
		keep(anchor)
	}
	return edits
}

// anchors returns the longest chain of lines that occur once on each side and
// in the same order. They cut a large comparison into small ones.
func anchors(a, b []string) []pair {
	if len(a) == 0 || len(b) == 0 || len(a)+len(b) <= 2*window {
		return nil
	}
	type tally struct{ inA, inB, indexB int32 }
	seen := make(map[string]tally, len(a))
	for _, line := range a {
		seen[line] = tally{inA: seen[line].inA + 1}
	}
	for j, line := range b {
		if t, ok := seen[line]; ok {
			seen[line] = tally{t.inA, t.inB + 1, int32(j)}
		}
	}
	var unique []pair
	for i, line := range a {
		if t := seen[line]; t.inA == 1 && t.inB == 1 {
			unique = append(unique, pair{i, int(t.indexB)})
		}
	}
	return longestChain(unique)
}

// longestChain returns the longest subsequence of pairs in which b rises.
func longestChain(pairs []pair) []pair {
	if len(pairs) == 0 {
		return nil
	}
	var tails []int // tails[n] ends the best chain of n+1 pairs
	previous := make([]int, len(pairs))
	for i, p := range pairs {
		n := sort.Search(len(tails), func(n int) bool { return pairs[tails[n]].b > p.b })
		if n > 0 {
			previous[i] = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, i)
		}
		tails[n] = i
	}
	chain := make([]pair, len(tails))
	for n, i := len(tails)-1, tails[len(tails)-1]; n >= 0; n, i = n-1, previous[i] {
		chain[n] = pairs[i]
	}
	return chain
}

// common returns the lines that a and b keep, in order.
func common(a, b []string) []pair {
	if len(a) == 0 || len(b) == 0 {
		return nil
	}
	if kept, exact := search(a, b); exact {
		return kept
	}
	// Lines that only one side has cannot be kept. Without them, a rewritten
	// passage costs nothing and cannot push the two windows apart.
	a, indexA := shared(a, b)
	b, indexB := shared(b, a)
	var kept []pair
	for at := (pair{}); at.a < len(a) && at.b < len(b); {
		end := pair{min(at.a+window, len(a)), min(at.b+window, len(b))}
		found, _ := search(a[at.a:end.a], b[at.b:end.b])
		if len(found) == 0 {
			at = end
			continue
		}
		// The far half of a window is matched again with what follows it in view.
		found = found[:(len(found)+1)/2]
		for _, p := range found {
			kept = append(kept, pair{indexA[at.a+p.a], indexB[at.b+p.b]})
		}
		last := found[len(found)-1]
		at = pair{at.a + last.a + 1, at.b + last.b + 1}
	}
	return kept
}

// search returns the lines that the lcs package keeps, and whether there were
// few enough differences for that to be the best answer.
func search(a, b []string) (kept []pair, exact bool) {
	var at pair
	for _, d := range append(lcs.DiffLines(a, b), lcs.Diff{Start: len(a)}) {
		for ; at.a < d.Start; at.a, at.b = at.a+1, at.b+1 {
			kept = append(kept, at)
		}
		at = pair{d.End, d.ReplEnd}
	}
	return kept, len(kept) == min(len(a), len(b)) || len(a)+len(b)-2*len(kept) <= 2*window
}

// shared returns those of lines that other has too, and their indexes.
func shared(lines, other []string) (kept []string, indexes []int) {
	has := make(map[string]bool, len(other))
	for _, line := range other {
		has[line] = true
	}
	for i, line := range lines {
		if has[line] {
			kept, indexes = append(kept, line), append(indexes, i)
		}
	}
	return kept, indexes
}
