// What the other scripts share: whether an element is shown, and what to call it.

const CONTROLS = "a[href], button, input, select, textarea, summary, [role=button], [role=tab]";
const CODE = "pre, code, kbd, samp, textarea, [contenteditable]";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const boxOf = (element) => element.getBoundingClientRect();

function remembered(compute) {
  const known = new Map();
  return (element) => {
    if (!known.has(element)) known.set(element, compute(element));
    return known.get(element);
  };
}

const styleOf = remembered((element) => getComputedStyle(element));

function lineage(element) {
  const elements = [];
  for (let each = element; each; each = each.parentElement) elements.push(each);
  return elements;
}

// Closed, collapsed, or meant for screen readers only.
const isTuckedAway = remembered((element) => {
  if (element === document.body || !element.parentElement) return false;
  const style = styleOf(element);
  if (style.clip !== "auto" || style.clipPath.startsWith("inset(50%")) return true;
  const box = boxOf(element);
  const isTiny = style.display !== "contents" && Math.min(box.width, box.height) <= 2;
  return (isTiny && style.overflow !== "visible") || isTuckedAway(element.parentElement);
});

const isShown = remembered(
  (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && !isTuckedAway(element),
);

function shownTexts() {
  const walker = document.createTreeWalker(document.body ?? document, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode() && nodes.length < 5000) {
    if (walker.currentNode.data.trim() && isShown(walker.currentNode.parentElement)) nodes.push(walker.currentNode);
  }
  return nodes;
}

function brief(text, limit = 40) {
  const letters = [...text.replace(/\s+/g, " ").trim()];
  return letters.length > limit ? `${letters.slice(0, limit - 1).join("")}…` : letters.join("");
}

function labelOf(element) {
  const attributes = ["aria-label", "placeholder", "alt", "title"].map((name) => element.getAttribute(name));
  const text = element.matches("select, textarea") ? "" : (element.innerText ?? element.textContent);
  return brief([text, element.labels?.[0]?.innerText, ...attributes].find((each) => each?.trim()) ?? "");
}

// An id or a class with a number in it tends to change with the data or the build.
const isSteady = (name) => /^[a-z][a-z_-]*$/i.test(name);

function markOf(element, { withId = true } = {}) {
  const id = element.getAttribute("id");
  if (withId && id && isSteady(id)) return `#${id}`;
  const className = [...element.classList].find(isSteady);
  return className ? `.${className}` : "";
}

// A selector that holds no data, such as `td in table#orders`.
function kindOf(element, options) {
  const own = element.localName + markOf(element, options);
  if (own !== element.localName) return own;
  const isLandmark = (each) => markOf(each) || each.matches("nav, header, footer, form, table, dialog");
  const landmark = lineage(element.parentElement).find((each) => !each.matches("html, body") && isLandmark(each));
  return landmark ? `${own} in ${landmark.localName}${markOf(landmark)}` : own;
}

function nameOf(element) {
  const label = element.matches("html, body") ? "" : labelOf(element);
  const field = element.matches("input, select, textarea") && element.getAttribute("name");
  const kind = field ? `${element.localName}[name=${brief(field)}]` : kindOf(element);
  if (element.matches("img") && !label) return `${kind} (${brief(element.getAttribute("src") ?? "")})`;
  return label ? `${kind} "${label}"` : kind;
}
