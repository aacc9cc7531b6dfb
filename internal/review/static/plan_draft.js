// The draft of a decision: ticks, viewed marks and comments. It outlives a reload, but not the tab.
import { all, count, form, indexOf, links, one, page, request, tell } from "./plan_page.js";

/** @typedef {{path: string, side: string, line: number, text: string}} LineComment */
/** @typedef {{id: string, unticked: number[], hunks: Record<number, number[]>, viewed: number[],
 *   reason: string, comments: LineComment[], outdated?: LineComment[]}} Draft */

/** @type {Draft} */
export const draft = { id: page.dataset.id ?? "", unticked: [], hunks: {}, viewed: [], reason: "", comments: [] };
export const written = () => draft.comments.filter((c) => c.text.trim());

/** The tree's tick boxes, which the form sends. @type {Map<number, HTMLInputElement>} */
const boxes = new Map(all('input[name="file"]').map((box) => [Number(box.value), box]));

// All the plans that came from one share a key, so that a later one finds the draft of an earlier.
const key = "plan " + page.dataset.lineage;

export async function restore() {
  /** @type {Draft} */
  let stored = JSON.parse(sessionStorage.getItem(key) ?? "null") ?? { id: page.dataset.earlier };
  if (stored.id && stored.id !== draft.id) {
    const carried = request(page.dataset.url + "/draft", { draft: JSON.stringify(stored) });
    stored = await carried.then(JSON.parse, () => ({ id: draft.id, reason: stored.reason ?? "", outdated: stored.comments }));
  }
  const { outdated, ...kept } = stored;
  if (stored.id) Object.assign(draft, kept);
  if (outdated?.length) {
    const lines = outdated.map((c) => `${c.path}:${c.line}: ${c.text}`);
    tell("warn", ["These comments were on lines that have changed, and are not sent again:", ...lines].join("\n"));
  }
  draft.comments = written();
  for (const index of draft.unticked) tick(index, false);
  one("#reason").value = draft.reason;
}

/** Stores the draft. It is quick enough for every key that is typed. */
export function save() {
  draft.reason = one("#reason", /** @type {HTMLElement} */ (form)).value;
  sessionStorage.setItem(key, JSON.stringify(draft));
  const deny = one("#deny", /** @type {HTMLElement} */ (form));
  const label = written().length ? `Deny with ${count(written().length, "comment")}` : "Deny";
  if (deny.textContent !== label) deny.textContent = label;
}

/** Makes every mark on the page agree with the draft, and stores it. */
export function sync() {
  if (!form) return;
  draft.unticked = [...boxes].flatMap(([index, box]) => (box.checked ? [] : [index]));
  const viewed = new Set(draft.viewed);
  for (const [index, box] of boxes) {
    box.indeterminate = index in draft.hunks;
    links.get(index)?.parentElement?.classList.toggle("viewed", viewed.has(index));
  }
  for (const file of all(".files > .file")) syncFile(file, viewed);
  for (const folder of all(".tree [data-folder]")) {
    const inside = all('input[name="file"]', folder.closest("details"));
    folder.checked = inside.every((box) => box.checked && !box.indeterminate);
    folder.indeterminate = !folder.checked && inside.some((box) => box.checked);
  }
  one("#progress").textContent = viewed.size ? `· ${viewed.size} viewed` : "";
  syncButton();
  save();
}

/** @param {HTMLElement} file @param {Set<number>} viewed */
function syncFile(file, viewed) {
  const index = indexOf(file);
  const ticked = !draft.unticked.includes(index);
  Object.assign(one("[data-tick]", file), { checked: ticked, indeterminate: index in draft.hunks });
  one("[data-viewed]", file).checked = viewed.has(index);
  for (const box of all("[data-hunk]", file)) {
    box.checked = ticked && (draft.hunks[index]?.includes(Number(box.dataset.hunk)) ?? true);
    box.closest(".hunk").classList.toggle("unticked", !box.checked);
  }
}

function syncButton() {
  const ticked = boxes.size - draft.unticked.length;
  const parts = Object.keys(draft.hunks).length;
  const commit = Boolean(one("#commit")?.checked);
  const approve = one("#approve");
  approve.dataset.count = ticked;
  approve.disabled = ticked === 0;
  const share = (ticked < boxes.size ? ticked + " of " : "") + count(boxes.size, "file") + (parts ? ` (${parts} in part)` : "");
  approve.textContent = `Approve ${commit ? "and commit " : ""}${share}`;

  const message = one("#message");
  const whole = ticked === boxes.size && !parts;
  message.defaultValue = whole ? message.dataset.whole : message.dataset.part; // what the person has typed stays
  message.hidden = !commit || (whole && !message.dataset.whole);
}

/** @param {number} index @param {boolean} checked */
function tick(index, checked) {
  const box = boxes.get(index);
  if (box) box.checked = checked;
  delete draft.hunks[index];
}

/** @param {HTMLElement} file @param {number} hunk @param {boolean} checked */
function tickHunk(file, hunk, checked) {
  const index = indexOf(file);
  const every = [...Array(Number(file.dataset.hunks)).keys()];
  const before = boxes.get(index)?.checked ? (draft.hunks[index] ?? every) : [];
  const after = every.filter((h) => (h === hunk ? checked : before.includes(h)));
  const taken = after.length > 0 || "renamed" in file.dataset;
  tick(index, taken);
  if (taken && after.length < every.length) draft.hunks[index] = after;
}

/** Takes in a change of any tick box. @param {HTMLInputElement} box */
export function mark(box) {
  const { dataset, checked } = box;
  const file = /** @type {HTMLDetailsElement} */ (box.closest(".file"));
  if (box.name === "file") tick(Number(box.value), checked);
  if (dataset.tick) tick(Number(dataset.tick), checked);
  if (dataset.hunk) tickHunk(file, Number(dataset.hunk), checked);
  if (dataset.folder) {
    const [from, to] = dataset.folder.split("-").map(Number);
    for (let index = from; index < to; index++) tick(index, checked);
  }
  if (dataset.viewed) {
    draft.viewed = draft.viewed.filter((index) => index !== indexOf(file));
    if (checked) draft.viewed.push(indexOf(file));
    file.open = !checked;
    file.scrollIntoView({ block: "nearest" });
  }
  sync();
}
