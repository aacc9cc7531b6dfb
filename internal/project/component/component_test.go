package component

import (
	"fmt"
	"strings"
	"testing"

	"drawbridge/internal/project/source"
)

func treeOf(namesAndTexts ...string) *source.Tree {
	files := map[string][]byte{}
	for i := 0; i < len(namesAndTexts); i += 2 {
		files[namesAndTexts[i]] = []byte(namesAndTexts[i+1])
	}
	return new(source.Tree).With(files)
}

func show(t *source.Tree, query string, one func(Component) string) string {
	found := Find(t, query)
	Describe(t, found)
	var shown []string
	for _, c := range found {
		shown = append(shown, one(c))
	}
	return strings.Join(shown, " ")
}

func signature(c Component) string {
	var props []string
	for _, p := range c.Props {
		if p.Required {
			p.Name += "!"
		}
		props = append(props, strings.TrimSpace(p.Name+" "+p.Type))
	}
	return fmt.Sprintf("%s:%d(%s)", c.Name, c.Line, strings.Join(props, ", "))
}

var samples = []struct{ file, text, want string }{
	{"a.tsx", "interface Base { id: string }\ninterface P extends Base {\n  // why\n  size?: 'a' | 'b'\n  on: (x: Map<A, B>) => void\n}\nexport function Card({ id = 'x', more, ...rest }: P) { return <p>Don't :)</p> }\nexport const MAX = 3", "Card:7(id string, size 'a' | 'b', on! (x: Map<A, B>) => void, more)"},
	{"a.tsx", "const In = React.forwardRef<HTMLElement, X.Y<Z> & { v: 1 }>((p, ref) => <i />)\nconst Hidden = () => <b />\nexport { In as Input }", "Input:1(v! 1)"},
	{"a.tsx", "import type { P } from './types'\nexport const A: React.FC<P> = (p) => <i />", "A:2(far! number)"},
	{"a.tsx", "export class Old extends Component<{ a?: 1 }> { render() { return <i /> } }", "Old:1(a 1)"},
	{"src/A.astro", "---\nimport { x, type P } from '~/types'\ntype Props = P\n---", "A:1(far! number)"},
	{"a.jsx", "function Row({ a }) { return <i /> }\nexport default memo(Row)", "Row:1(a)"},
	{"user-card/index.js", "export default ({ a }) => <i />", "UserCard:1(a)"},
	{"a.tsx", "// export function A() {}\nconst s = `\nexport function B() { return <i /> }`\nexport const Ctx = createContext(null)\nexport const Icons = { a: <i /> }", ""},
	{"my-tag.vue", "<script setup lang=\"ts\" generic=\"T extends A<B>\">\nconst { n = 1 } = defineProps<{ n: number; t: T }>()\ndefineModel<boolean>('open')\n</script>", "MyTag:1(n number, t! T, open boolean)"},
	{"A.vue", "<script>export default { name: 'a', props: { a: String, b: { type: Number, required: true } } }</script>", "A:1(a String, b! Number)"},
	{"A.vue", "<script setup>defineProps(['a', 'b'])</script>", "A:1(a, b)"},
	{"A.svelte", "<script>\nexport let a: string, b = 2\nexport let c\nlet d\n</script>", "A:1(a! string, b, c!)"},
	{"A.svelte", "<script lang=\"ts\">let { a, b = $bindable() }: { a: 1; b: 2 } = $props()</script>", "A:1(a! 1, b 2)"},
	{"A.astro", "---\ntype Props = { a: string }\nconst { a, class: c } = Astro.props\n---\n<p />", "A:1(a! string, class)"},
	{"app/components/box.ts", "import { Stack as S, cx } from '@cocoframe/ui'\nexport function Box() { return null }", "Box:2() Stack:0()"},
	{"Card.TSX", "export function Card({ a }) { return null }", "Card:1(a)"},
	{"Tag.VUE", "<script setup>defineProps(['a'])</script>", "Tag:1(a)"},
	{"a.test.tsx", "export const A = () => <i />", ""},
	{"A.stories.svelte", "<p />", ""},
	{"app/blog/page.tsx", "export default function Page() { return <i /> }", ""},
	{"pages/about.vue", "<template />", ""},
}

func TestComponentsAndTheirProps(t *testing.T) {
	for _, c := range samples {
		for _, text := range []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n")} {
			if got := show(treeOf(c.file, text, "types.ts", "export type P = { far: number }"), "", signature); got != c.want {
				t.Errorf("%q\n got %s\nwant %s", text, got, c.want)
			}
		}
	}
}

func TestUsesAreToldApartByImport(t *testing.T) {
	const button = "export default function Button() { return <i /> }"
	tree := treeOf("src/admin/Button.tsx", button, "src/shop/Button.tsx", button, "components/base/Chip.vue", "",
		"src/a.tsx", "import Button from './admin/Button'\nimport Buy from '@/shop/Button'\nlet a: Ref<Button> = <Button><Buy /><Buy /></Button>",
		"src/b.tsx", "import { Button } from 'antd'\nlet a = <Button />",
		"src/a.test.tsx", "import Button from './admin/Button'\nlet a = <Button />",
		"pages/index.vue", "<template><base-chip /><BaseChip /><!-- <BaseChip /> --></template>")
	got := show(tree, "", func(c Component) string { return fmt.Sprint(c.File, "=", *c.Uses) })
	if want := "src/admin/Button.tsx=1 src/shop/Button.tsx=2 components/base/Chip.vue=2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRanking(t *testing.T) {
	tree := treeOf("app/components/AppBar.vue", "", "app/components/IconButton.vue", "", "app/components/Button.vue", "",
		"app/components/cart/Wrapper.vue", "", "app/components/Dialog.vue", "")
	for query, want := range map[string]string{
		"app": "AppBar", "buttons": "Button IconButton", "a button with an icon": "IconButton Button", "icon-button": "IconButton Button",
		"cart": "Wrapper", "modal": "Dialog", "butt": "Button IconButton", "table": "",
	} {
		if got := show(tree, query, func(c Component) string { return c.Name }); got != want {
			t.Errorf("%q found %q, want %q", query, got, want)
		}
	}
}

func TestIslandsOfOneNameAreAProblem(t *testing.T) {
	islands, problems := Islands(treeOf("app/islands/a/count.island.tsx", "", "app/islands/count.island.ts", "", "other/x.island.ts", ""))
	if len(islands) != 2 || islands[0].Name != "count" || len(problems) != 1 {
		t.Errorf("islands %v, problems %v", islands, problems)
	}
}

func FuzzScan(f *testing.F) {
	for _, c := range samples {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tree := treeOf("a.tsx", text, "B.vue", text, "C.svelte", text, "D.astro", text)
		show(tree, "", func(c Component) string {
			if c.Name == "" || len(c.Props) > maxProps {
				t.Errorf("%+v", c)
			}
			return ""
		})
	})
}
