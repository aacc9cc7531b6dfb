// What the parts of the plan page share: its elements, and its server.

export const page = /** @type {HTMLElement} */ (document.querySelector(".plan"));
/** @type {(selector: string, within?: ParentNode) => any} */
export const one = (selector, within = page) => within.querySelector(selector);
/** @type {(selector: string, within?: ParentNode) => any[]} */
export const all = (selector, within = page) => [...within.querySelectorAll(selector)];

/** The form of the decision, while the plan takes one. @type {HTMLFormElement | null} */
export const form = one("#decide");

/** The tree's link to each file, by the index of its change. @type {Map<number, HTMLAnchorElement>} */
export const links = new Map(all(".tree a").map((link) => [Number(link.hash.slice("#file-".length)), link]));

/** @param {HTMLElement} file */
export const indexOf = (file) => Number(file.dataset.from);
/** @param {HTMLElement} file */
export const pathOf = (file) => decodeURIComponent(file.dataset.path ?? "");
/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** The address of a part of the page, in the page's own look. @param {string} part */
export const addressOf = (part) => page.dataset.url + "/" + part + new URL(page.dataset.link ?? "", location.href).search;

/** @param {string} html */
export function parse(html) {
  const part = document.createElement("template");
  part.innerHTML = html;
  return part.content;
}

/** Returns the server's answer, or throws what it said against the request.
 * @param {string} url @param {any} [fields] of a form to post */
export async function request(url, fields) {
  const response = await fetch(url, fields && { method: "POST", body: new URLSearchParams(fields) }).catch(() => {
    throw new Error("The review server does not answer. Run drawbridge review again.");
  });
  const text = await response.text();
  if (response.ok) return text;
  const refusal = parse(text);
  const paragraphs = all("main .notice p, main .empty > *", refusal).map((p) => p.textContent.trim());
  throw new Error(paragraphs.filter(Boolean).join("\n") || refusal.textContent?.trim());
}

/** Says something beside the decision's buttons. @param {string} tone @param {string} text */
export function tell(tone, text) {
  one("#answer").replaceChildren(Object.assign(document.createElement("p"), { className: `notice ${tone} said`, textContent: text }));
}
