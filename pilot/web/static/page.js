// Keys, copying and live updates. Every page can be read without this.

const POLL_MILLISECONDS = 1000;
const one = (selector) => document.querySelector(selector);

async function fetchPage(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Keys

function moveFocus(by) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const at = rows.indexOf(document.activeElement);
  rows[at < 0 ? 0 : at + by]?.focus();
}

const KEYS = {
  "/": () => one("#search").focus(),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  n: () => one("a[rel=next]")?.click(),
  p: () => one("a[rel=prev]")?.click(),
};

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});

// Copying a command

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const code = target.previousElementSibling;
  getSelection().selectAllChildren(code);
  await navigator.clipboard.writeText(code.textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

// Asking why, without losing one's place in the file

one(".source")?.addEventListener("click", async (event) => {
  const line = event.target.closest("a");
  if (!line || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  for (const earlier of document.querySelectorAll(".source a:not([tabindex='-1'])")) {
    earlier.removeAttribute("aria-current");
    earlier.tabIndex = -1;
  }
  line.setAttribute("aria-current", "true");
  line.tabIndex = 0;
  const page = await fetchPage(line.href).catch(() => location.assign(line.href));
  if (!page || !line.hasAttribute("aria-current")) return;
  one("#why").replaceChildren(...page.querySelector("#why").childNodes);
  history.replaceState(null, "", line.href);
});

// Arriving at a search hit or a line

const arrived = document.getElementById(location.hash.slice(1)) ?? one(".source [aria-current]");
if (arrived?.matches("details")) arrived.open = true;
(arrived?.querySelector("mark") ?? arrived)?.scrollIntoView({ block: "center" });

// Following the build

const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));

// Replaces a part of the page, and keeps what the reader had opened, scrolled and focused.
function renew(part, fresh) {
  served.set(part.id, fresh.innerHTML);
  const FOCUSABLE = "a, button, summary, [tabindex]";
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const place = [...part.querySelectorAll(FOCUSABLE)].indexOf(focused);
  const folds = [...part.querySelectorAll("details[id]")].map((each) => [each.id, each.open, each.lastElementChild.scrollTop]);
  part.replaceChildren(...fresh.childNodes);
  for (const [id, open, scrolled] of folds) {
    const fold = document.getElementById(id);
    if (!fold) continue;
    fold.open = open;
    fold.lastElementChild.scrollTop = scrolled;
  }
  const candidates = [...part.querySelectorAll(FOCUSABLE)];
  const same = focused?.href && candidates.find((each) => each.href === focused.href);
  (same || candidates[place])?.focus({ preventScroll: true });
}

const sign = one("#connection");
let standing = sign.textContent;

async function catchUp() {
  const response = await fetch(`${document.body.dataset.base}/pulse`);
  if (!response.ok) throw new Error(response.statusText);
  if ((await response.text()) === document.body.dataset.pulse) return;
  const page = await fetchPage(location.href);
  for (const fresh of page.querySelectorAll("[data-live]")) {
    if (served.get(fresh.id) !== fresh.innerHTML) renew(document.getElementById(fresh.id), fresh);
  }
  const freshSign = page.querySelector("#connection");
  standing = freshSign.textContent;
  sign.dataset.sign = freshSign.dataset.sign;
  document.body.dataset.pulse = page.body.dataset.pulse;
}

async function follow() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    if (document.hidden) continue;
    const text = await catchUp().then(() => standing, () => "Not connected");
    if (sign.textContent !== text) sign.textContent = text;
    sign.classList.toggle("lost", text !== standing);
  }
}

if (document.body.dataset.pulse) follow();
