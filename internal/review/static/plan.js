// The plan page: ticking, loading diffs as they come near, line comments and deciding.
import { bindKey } from "./app.js";

/** @typedef {{path: string, side: string, line: number, text: string}} LineComment */

const page = /** @type {HTMLElement} */ (document.querySelector(".plan"));
/** @type {(selector: string, within?: ParentNode) => any} */
const one = (selector, within = page) => within.querySelector(selector);
/** @type {(selector: string, within?: ParentNode) => any[]} */
const all = (selector, within = page) => [...within.querySelectorAll(selector)];

/** @type {HTMLFormElement | null} */
const form = one("#decide");
/** @type {HTMLInputElement[]} */
const boxes = [];
for (const box of all('input[name="file"]')) boxes[Number(box.value)] = box;

// A draft outlives a reload and a change of view, but not the tab.
const draftKey = "plan " + page.dataset.hashes + page.dataset.id;
/** @type {{unticked: number[], reason: string, comments: LineComment[]}} */
const draft = JSON.parse(sessionStorage.getItem(draftKey) ?? "null") ?? { unticked: [], reason: "", comments: [] };
const written = () => draft.comments.filter((c) => c.text.trim());

function restore() {
  const unticked = new Set(draft.unticked);
  boxes.forEach((box, i) => (box.checked = !unticked.has(i)));
  one("#reason").value = draft.reason;
}

function sync() {
  if (!form) return;
  draft.unticked = boxes.flatMap((box, i) => (box.checked ? [] : [i]));
  draft.reason = one("#reason").value;
  sessionStorage.setItem(draftKey, JSON.stringify(draft));
  for (const tick of all("[data-tick]")) tick.checked = boxes[tick.dataset.tick].checked;
  for (const tick of all("[data-folder]")) {
    const [from, to] = tick.dataset.folder.split("-").map(Number);
    const ticked = boxes.slice(from, to).filter((box) => box.checked).length;
    tick.checked = ticked === to - from;
    tick.indeterminate = ticked > 0 && !tick.checked;
  }
  const count = (/** @type {number} */ n, /** @type {string} */ noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
  const ticked = boxes.length - draft.unticked.length;
  one("#approve").dataset.count = ticked;
  one("#approve").disabled = ticked === 0;
  one("#approve").textContent = `Approve ${ticked < boxes.length ? ticked + " of " : ""}${count(boxes.length, "file")}`;
  one("#deny").textContent = written().length ? `Deny with ${count(written().length, "comment")}` : "Deny";
}

/** Fetches a part of the page, or throws what the server said against it.
 * @param {string} url @param {RequestInit} [options] */
async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The review server does not answer. Run drawbridge review again.");
  });
  const part = document.createElement("template");
  part.innerHTML = await response.text();
  if (!response.ok) {
    const paragraphs = all("main .notice p, main .empty > *", part.content).map((p) => p.textContent.trim());
    throw new Error(paragraphs.filter(Boolean).join("\n") || part.content.textContent.trim());
  }
  return part.content;
}

// Diffs

const nearby = new IntersectionObserver(
  (entries) => entries.forEach((e) => e.isIntersecting && e.target === one(".files").lastElementChild && load(e.target)),
  { rootMargin: "600px" },
);

/** Replaces a placeholder, from one of its files on, with what it stands for.
 * @param {any} gap @param {number} [from] */
async function load(gap, from = Number(gap.dataset.from)) {
  if (gap.ariaBusy) return;
  gap.ariaBusy = "true";
  try {
    const whole = gap.matches(".file") ? "&whole=1" : "";
    const part = await request(`${page.dataset.url}/files?view=${page.dataset.view}&from=${from}&to=${gap.dataset.to}${whole}`);
    const added = [...part.children];
    gap.after(part);
    if (from === Number(gap.dataset.from)) gap.remove();
    else one("a", gap).textContent = `Show files ${Number(gap.dataset.from) + 1} to ${(gap.dataset.to = from)}`;
    added.forEach(adopt);
    sync();
  } catch (error) {
    one("a[data-load]", gap).textContent = `${/** @type {Error} */ (error).message} Try again`;
  }
  gap.ariaBusy = null;
}

/** @param {any} part a file, or a placeholder for some */
function adopt(part) {
  if (part.matches(".more")) nearby.observe(part);
  else if (form) draft.comments.filter((c) => c.path === pathOf(part)).forEach((c) => showComment(part, c));
}

/** @param {HTMLElement} file */
const pathOf = (file) => decodeURIComponent(file.dataset.path ?? "");

/** @param {number} i */
async function goTo(i) {
  const gap = all(".more").find((g) => g.dataset.from <= i && i < g.dataset.to);
  if (gap) await load(gap, i);
  const file = one("#file-" + i);
  if (!file) return;
  file.open = true;
  one("summary", file).focus({ preventScroll: true });
  file.scrollIntoView();
  one(".tree [aria-current]")?.removeAttribute("aria-current");
  one(`.tree a[href$="#file-${i}"]`)?.setAttribute("aria-current", "true");
}

// Comments

/** @param {HTMLElement} file @param {LineComment} comment */
function showComment(file, comment) {
  const cell = one(`[data-side="${comment.side}"][data-line="${comment.line}"]`, file);
  if (!cell) return;
  const row = one("#comment-row").content.querySelector("tr").cloneNode(true);
  const text = one("textarea", row);
  row.cells[0].colSpan = cell.closest(".split") ? 4 : 3;
  text.ariaLabel = one("span", row).textContent = `Comment on ${comment.side === "old" ? "old " : ""}line ${comment.line}`;
  text.value = comment.text;
  const remove = () => {
    draft.comments = draft.comments.filter((c) => c !== comment);
    row.remove();
    sync();
  };
  text.oninput = () => ((comment.text = text.value), sync());
  text.onkeydown = (/** @type {KeyboardEvent} */ e) => {
    if (e.key !== "Escape") return;
    focusLine(cell);
    if (!text.value.trim()) remove();
  };
  one("button", row).onclick = () => (focusLine(cell), remove());
  cell.parentElement.after(row);
  return text;
}

/** @param {any} cell the number of a line */
function startComment(cell) {
  if (!form || !cell) return;
  const file = cell.closest(".file");
  const comment = { path: pathOf(file), side: cell.dataset.side, line: Number(cell.dataset.line), text: "" };
  draft.comments.push(comment);
  showComment(file, comment).focus();
}

/** @param {HTMLElement} [cell] */
function focusLine(cell) {
  if (!cell) return;
  cell.tabIndex = -1;
  cell.focus();
}

/** Moves to the next line, or the one before. @param {1 | -1} by */
function stepLine(by) {
  const here = document.activeElement ?? page;
  const cells = all(".file[open] [data-side=new], .file[open] .del[data-side]");
  const beyond = (/** @type {Node} */ cell) =>
    here.compareDocumentPosition(cell) & (by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING);
  focusLine((by > 0 ? cells : cells.reverse()).find(beyond));
}

// Deciding

/** @param {SubmitEvent} event */
async function decide(event) {
  event.preventDefault();
  if (!form || form.ariaBusy || event.submitter?.hidden) return;
  const fields = new FormData(form, event.submitter);
  fields.set("file", fields.getAll("file").join(","));
  fields.set("count", one("#approve").dataset.count);
  fields.set("comments", JSON.stringify(written()));
  form.ariaBusy = "true";
  try {
    const answer = await request(`${page.dataset.url}/decision?part=1`, { method: "POST", body: new URLSearchParams(/** @type {any} */ (fields)) });
    if (answer.firstElementChild) one("#answer").replaceChildren(answer);
    else {
      sessionStorage.removeItem(draftKey);
      history.scrollRestoration = "manual";
      location.reload();
    }
  } catch (error) {
    const notice = Object.assign(document.createElement("p"), { className: "notice bad said", textContent: /** @type {Error} */ (error).message });
    one("#answer").replaceChildren(notice);
  }
  form.ariaBusy = null;
}

page.addEventListener("click", (event) => {
  const target = /** @type {any} */ (event.target);
  const link = target.closest('a[href*="#file-"]');
  if (target.matches("[data-line]")) startComment(target);
  else if (target.matches("a[data-load]")) load(target.closest("[data-from]"));
  else if (link && !event.ctrlKey && !event.metaKey) goTo(Number(link.hash.slice("#file-".length)));
  else return;
  event.preventDefault();
});

page.addEventListener("input", (event) => {
  const { dataset, checked } = /** @type {HTMLInputElement} */ (event.target);
  if (dataset.tick) boxes[Number(dataset.tick)].checked = checked;
  if (dataset.folder) for (const box of boxes.slice(...dataset.folder.split("-").map(Number))) box.checked = checked;
  sync();
});

const current = () => /** @type {any} */ (document.activeElement?.closest(".file"));
const index = () => Number(current()?.dataset.from ?? -1);
bindKey("j", "Next file", () => goTo(index() + 1));
bindKey("k", "Previous file", () => goTo(index() - 1));
bindKey("n", "Next line", () => stepLine(1));
bindKey("p", "Previous line", () => stepLine(-1));
bindKey("s", "Switch between unified and side by side", () => one(".views a:not([aria-current])").click());

if (form) {
  const line = () => document.activeElement?.closest("[data-line]") ?? (current() && one(".add[data-line], .del[data-line]", current()));
  bindKey("x", "Tick or untick this file", () => current() && one("[data-tick]", current()).click());
  bindKey("c", "Comment on this line", () => startComment(line()));
  bindKey("a", "Go to Approve; Enter confirms", () => one("#approve").focus());
  bindKey("d", "Write a reason, to deny", () => one("#reason").focus());
  restore();
  // Going back, a browser brings back the page or its fields as they were, and the draft may have moved on.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  draft.comments = written();
  form.addEventListener("submit", decide);
}
if (matchMedia("(max-width: 800px)").matches) one(".tree").open = false;
all(".files > *").forEach(adopt);
sync();
