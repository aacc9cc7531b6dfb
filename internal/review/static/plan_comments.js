// Comments on lines, and moving among the lines with keys.
import { draft, save } from "./plan_draft.js";
import { all, form, one, page, parse, pathOf } from "./plan_page.js";

/** @param {HTMLElement} file */
export function showComments(file) {
  for (const comment of draft.comments.filter((c) => c.path === pathOf(file))) showComment(file, comment);
}

/** @param {HTMLElement} file @param {import("./plan_draft.js").LineComment} comment */
function showComment(file, comment) {
  const cell = one(`[data-side="${comment.side}"][data-line="${comment.line}"]`, file);
  const row = one("#comment-row").content.querySelector("tr").cloneNode(true);
  const text = one("textarea", row);
  text.ariaLabel = `Comment on ${comment.side === "old" ? "old " : ""}line ${comment.line}`;
  one("span", row).textContent = text.ariaLabel;
  text.value = comment.text;
  const remove = () => {
    focusLine(cell);
    draft.comments = draft.comments.filter((c) => c !== comment);
    row.remove();
    save();
  };
  text.oninput = () => {
    comment.text = text.value;
    save();
  };
  text.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Escape") return;
    if (text.value.trim()) focusLine(cell);
    else remove();
  };
  one("button", row).onclick = remove;
  if (cell) {
    row.cells[0].colSpan = cell.closest(".split") ? 4 : 3;
    cell.parentElement.after(row);
  } else {
    // Its line is folded or out of the context, but it will be sent, and so must be seen.
    const table = parse('<table class="diff"></table>');
    one("table", table).append(row);
    file.append(table);
  }
  return text;
}

/** @param {any} cell the number of a line */
export function startComment(cell) {
  if (!form || !cell) return;
  const file = cell.closest(".file");
  const comment = { path: pathOf(file), side: cell.dataset.side, line: Number(cell.dataset.line), text: "" };
  draft.comments.push(comment);
  showComment(file, comment).focus();
}

/** @param {HTMLElement} [cell] */
export function focusLine(cell) {
  if (!cell) return;
  cell.tabIndex = -1;
  cell.focus();
}

/** Moves to the next line or hunk, or the one before. @param {string} selector @param {1 | -1} by */
export function step(selector, by) {
  const here = document.activeElement ?? page;
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const stops = all(`.file[open] :is(${selector})`);
  focusLine((by > 0 ? stops : stops.reverse()).find((stop) => here.compareDocumentPosition(stop) & side));
}
