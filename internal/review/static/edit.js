// The page on which one file of a plan is edited.
const form = /** @type {HTMLFormElement} */ (document.getElementById("edit"));
const box = /** @type {HTMLTextAreaElement} */ (form.querySelector("textarea"));

const conflict = Math.max(0, box.value.search(/^<{7} /m));
box.setSelectionRange(conflict, conflict);
const linesAbove = box.value.slice(0, conflict).split("\n").length - 4;
box.scrollTop = linesAbove * parseFloat(getComputedStyle(box).lineHeight);

box.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

let saving = false;
form.addEventListener("submit", () => (saving = true));
addEventListener("beforeunload", (event) => {
  if (!saving && box.value !== box.defaultValue.replaceAll("\r\n", "\n")) event.preventDefault();
});
