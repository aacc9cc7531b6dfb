// The files' diffs: loading them as they come near, and keeping the reader's place among them.
import { showComments } from "./plan_comments.js";
import { draft, sync } from "./plan_draft.js";
import { addressOf, all, indexOf, links, one, page, parse, request } from "./plan_page.js";

const nearby = new IntersectionObserver(
  (entries) => entries.forEach((e) => e.isIntersecting && e.target === one(".files").lastElementChild && load(e.target)),
  { rootMargin: "600px" },
);

/** Replaces a placeholder, from one of its files on, with what it stands for. A file stands for its whole diff.
 * @param {any} gap @param {number} [from] */
export function load(gap, from = indexOf(gap)) {
  if (!gap.ariaBusy) loading.set(gap, fill(gap, from));
  return loading.get(gap);
}

/** @type {WeakMap<Element, Promise<void>>} */
const loading = new WeakMap();

/** @param {any} gap @param {number} from */
async function fill(gap, from) {
  gap.ariaBusy = "true";
  try {
    const whole = gap.matches(".file") ? `&whole=1&more=${gap.dataset.context}` : "";
    const part = parse(await request(`${addressOf("files")}&from=${from}&to=${gap.dataset.to}${whole}`));
    const added = [...part.children];
    const focused = gap.contains(document.activeElement);
    added.forEach(adopt);
    gap.after(part);
    if (from === indexOf(gap)) gap.remove();
    else gap.dataset.to = from;
    if (whole) added[0].toggleAttribute("open", true);
    if (focused && added[0]) one("summary", added[0]).focus({ preventScroll: true });
    sync();
  } catch (error) {
    one("a[data-load], [data-more]", gap).textContent = `${/** @type {Error} */ (error).message} Try again`;
  }
  gap.ariaBusy = null;
}

/** @param {any} part a file, or a placeholder for some */
export function adopt(part) {
  if (part.matches(".more")) return nearby.observe(part);
  showComments(part);
  if (draft.viewed.includes(indexOf(part))) part.open = false;
  // Of a long diff, the browser lays out only what is in sight.
  const tables = all(".rows", part);
  if (tables.reduce((rows, table) => rows + Number(table.dataset.rows), 0) < 1000) return;
  for (const table of tables) {
    Object.assign(table.style, { contentVisibility: "auto", containIntrinsicHeight: `auto ${20 * table.dataset.rows}px` });
  }
}

/** @param {number} index @returns {Promise<HTMLDetailsElement | null>} */
async function fileAt(index) {
  const gap = () => all(".more").find((g) => g.dataset.from <= index && index < g.dataset.to);
  while (gap()?.ariaBusy) await loading.get(gap());
  if (gap()) await load(gap(), index);
  return one("#file-" + index);
}

/** @param {number | undefined} index */
export async function goTo(index) {
  const file = index === undefined ? null : await fileAt(index);
  if (!file) return;
  file.open = !draft.viewed.includes(indexOf(file));
  one("summary", file).focus({ preventScroll: true });
  file.scrollIntoView();
  one(".tree [aria-current]")?.removeAttribute("aria-current");
  links.get(indexOf(file))?.setAttribute("aria-current", "true");
}

/** @typedef {{index: number, line: string, top: number, context: string, whole: boolean, focused: boolean}} Place */

/** @param {HTMLElement} file @param {HTMLElement} [cell] @returns {Place} */
function placeOf(file, cell) {
  return {
    index: indexOf(file),
    line: cell ? `[data-side="${cell.dataset.side}"][data-line="${cell.dataset.line}"]` : "",
    top: (cell ?? file).getBoundingClientRect().top,
    context: file.dataset.context ?? "0",
    whole: !one("a[data-load]", file),
    focused: file.contains(document.activeElement),
  };
}

/** Brings a line back to where it was on the screen. @param {Place} place */
async function returnTo(place) {
  let file = await fileAt(place.index);
  if (file && (file.dataset.context !== place.context || (place.whole && one("a[data-load]", file)))) {
    file.dataset.context = place.context;
    await load(file);
    file = await fileAt(place.index);
  }
  if (!file) return;
  const cell = place.line && one(place.line, file);
  const target = cell || file;
  target.scrollIntoView(); // which lays it out
  scrollBy(0, target.getBoundingClientRect().top - (place.line && !cell ? 0 : place.top));
  if (!place.focused) return;
  if (cell) cell.tabIndex = -1;
  (cell || one("summary", file)).focus({ preventScroll: true });
}

/** @param {HTMLElement | null} hunk */
export function showMore(hunk) {
  const file = /** @type {HTMLElement} */ (hunk?.closest(".file"));
  if (!hunk) return;
  const place = placeOf(file, one(".add[data-line], .del[data-line]", hunk));
  returnTo({ ...place, context: String(Number(place.context) * 3 || 20) });
}

const placeKey = "place " + page.dataset.id;

/** Notes the first line in sight, for the same page in another look. */
export function rememberPlace() {
  const inSight = (/** @type {Element} */ el) => el.getBoundingClientRect().bottom > 60;
  const file = all(".files > .file").find(inSight);
  if (!file || (scrollY === 0 && !file.contains(document.activeElement))) return;
  const table = file.open && all(".rows", file).find(inSight);
  const cell = table ? all("[data-line]", table).find(inSight) : undefined;
  sessionStorage.setItem(placeKey, JSON.stringify(placeOf(file, cell)));
}

export async function resumePlace() {
  const place = sessionStorage.getItem(placeKey);
  sessionStorage.removeItem(placeKey);
  if (place) await returnTo(JSON.parse(place));
}

/** Shows how many lines each file, and the whole, gains and loses. */
export async function showCounts() {
  /** @type {[number, number][]} */
  const counts = JSON.parse(await request(addressOf("counts")));
  const total = [0, 0];
  [...links.values()].forEach((link, i) => {
    const [added, removed] = counts[i] ?? [0, 0];
    if (added + removed) link.dataset.counts = `+${added} −${removed}`;
    total[0] += added;
    total[1] += removed;
  });
  one("#total").replaceChildren(parse(`<span class="added">+${total[0]}</span> <span class="removed">−${total[1]}</span>`));
}
