package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// warmUpRounds give Node's compiler time to settle, and are not counted.
const warmUpRounds = 3

// A sourceFile is what the calls read and rewrite.
type sourceFile struct {
	name string
	kib  int
	head string // comes first, with the revision in place of #
	unit string // is repeated, with its number in place of #
}

var (
	smallModule = sourceFile{"src/small.ts", 4, comment, serviceUnit}
	largeModule = sourceFile{"src/large.ts", 256, comment, serviceUnit}
	largePage   = sourceFile{"src/large.tsx", 256, comment, componentUnit}
	linkingPage = sourceFile{"src/linking.tsx", 256, newLink, componentUnit}
)

const (
	comment = "// Revision #.\n"
	// A new link has both revisions of the file searched for links.
	newLink = `export const News = () => <a href="https://example.com/news/#">News</a>;` + "\n"
)

const serviceUnit = `/** Loads page # of a customer's orders — newest first, with totals in €. */
export async function loadOrders#(client: Client, options: Options = {}): Promise<Order[]> {
  const cacheKey = ["orders", options.customerId, #].join(":");
  const token = await client.auth.refresh({ scope: "orders:read" });
  const response = await client.get("/api/orders", { token, limit: options.limit ?? 50 });
  if (!response.ok || response.items.length > MAX_ITEMS) {
    throw new Error("cannot load orders:\n" + response.statusText);
  }
  return cache.set(cacheKey, response.items.filter((item) => item.total > 0 && !item.draft));
}

`

const componentUnit = `export function OrderList#({ orders, onSelect }: Props) {
  const [query, setQuery] = useState("");
  return (
    <section className="orders" aria-label="Orders, page #">
      <input value={query} onChange={(event) => setQuery(event.target.value)} />
      {orders.map((order) => <Row key={order.id} order={order} onSelect={onSelect} />)}
      <a href="https://example.com/help/orders">Need help?</a>
    </section>
  );
}

`

// text returns the file at its exact size. No two revisions are the same.
func (f sourceFile) text(revision int) string {
	var text strings.Builder
	text.WriteString(strings.ReplaceAll(f.head, "#", fmt.Sprint(revision)))
	for i := 0; text.Len()+2*len(f.unit) < f.kib<<10; i++ {
		text.WriteString(strings.ReplaceAll(f.unit, "#", fmt.Sprint(i)))
	}
	return text.String() + strings.Repeat("/", f.kib<<10-text.Len()-1) + "\n"
}

// calls measures reads and plans on open sessions, with every toolset on.
func calls(ctx context.Context, a *arena) ([]row, error) {
	files := []sourceFile{smallModule, largeModule, largePage, linkingPage}
	project, err := a.repository(ctx, "workshop", len(files),
		func(i int) (string, string) { return files[i].name, files[i].text(0) })
	if err != nil {
		return nil, err
	}
	ours, peer, err := a.servers(ctx, project)
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, m := range []struct {
		row
		calls int // in a round; few if they are slow, since a session has a minute
		file  sourceFile
		turn  func(ours, theirs *session, f sourceFile, revision int) (float64, float64, error)
	}{
		{row{measure: "read 4 KiB", target: 2}, 10, smallModule, readTurn},
		{row{measure: "read 256 KiB", target: 5}, 10, largeModule, readTurn},
		{row{measure: "plan 4 KiB, beside a write", target: 2}, 10, smallModule, planTurn},
		{row{measure: "plan 256 KiB, beside a write", target: 5}, 10, largeModule, planTurn},
		{row{measure: "plan 256 KiB of JSX, beside a write", target: 5}, 10, largePage, planTurn},
		{row{measure: "the same, adding a link", target: 5}, 1, linkingPage, planTurn},
	} {
		m.unit = "µs"
		m.peer = peer.name
		err := serveBoth(ctx, ours, peer, func(ours, theirs *session) error {
			for i := range (warmUpRounds + a.rounds) * m.calls {
				our, their, err := m.turn(ours, theirs, m.file, i+1)
				if err != nil {
					return err
				}
				if i >= warmUpRounds*m.calls {
					m.ours, m.theirs = append(m.ours, our), append(m.theirs, their)
				}
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.measure, err)
		}
		rows = append(rows, m.row)
	}
	return rows, nil
}

func serveBoth(ctx context.Context, ours, peer contender, use func(ours, theirs *session) error) error {
	_, err := ours.serve(ctx, func(our *session) (float64, error) {
		return peer.serve(ctx, func(their *session) (float64, error) { return 0, use(our, their) })
	})
	return err
}

func readTurn(ours, theirs *session, f sourceFile, _ int) (our, their float64, err error) {
	var got struct {
		Content string
		Data    struct{ Content string }
	}
	our, ourErr := ours.useTool("project_read", fmt.Sprintf(`{"path":%q,"maxChars":1000000}`, f.name), &got)
	their, theirErr := theirs.useTool("read_text_file", fmt.Sprintf(`{"path":%q}`, f.name), &got)
	if err = errors.Join(ourErr, theirErr); err == nil && (got.Data.Content != f.text(0) || got.Content != f.text(0)) {
		err = errors.New("the file was not delivered whole")
	}
	return our, their, err
}

// planTurn proposes a new revision of the file, which the peer then writes.
func planTurn(ours, theirs *session, f sourceFile, revision int) (our, their float64, err error) {
	var change strings.Builder
	encoder := json.NewEncoder(&change)
	encoder.SetEscapeHTML(false) // as clients send it
	if err := encoder.Encode(map[string]string{"path": f.name, "content": f.text(revision)}); err != nil {
		return 0, 0, err
	}
	arguments := strings.TrimSpace(change.String())
	our, ourErr := ours.useTool("mutation_plan",
		`{"changes":[`+arguments+`],"workflow":{"version":1,"intent":"mechanical"}}`, nil)
	their, theirErr := theirs.useTool("write_file", arguments, nil)
	return our, their, errors.Join(ourErr, theirErr)
}
