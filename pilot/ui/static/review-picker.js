// Runs inside the app's pages, where the proxy puts it. The app can read and change all of it, so it holds no secret,
// and Pilot's page trusts nothing that it says.
(() => {
  const pilot = "PAGE_ORIGIN";
  document.currentScript?.remove();

  // A frame on another site drops a script's cookies unless they say this.
  const cookie = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
  Object.defineProperty(Document.prototype, "cookie", {
    ...cookie,
    set(value) {
      const plain = String(value).replace(/;\s*(domain|samesite|secure|partitioned)\b[^;]*/gi, "");
      cookie.set.call(this, `${plain}; SameSite=None; Secure; Partitioned`);
    },
  });
  if (parent === window || parent !== top) return;

  const ROLES = {
    a: "link", button: "button", select: "combobox", textarea: "textbox", img: "img", table: "table", tr: "row",
    td: "cell", th: "columnheader", ul: "list", ol: "list", li: "listitem", nav: "navigation", main: "main",
    form: "form", dialog: "dialog", p: "paragraph", header: "banner", footer: "contentinfo",
  };
  const INPUT_ROLES = { checkbox: "checkbox", radio: "radio", range: "slider", submit: "button", button: "button" };
  const path = () => location.pathname + location.search + location.hash;
  const tell = message => parent.postMessage(message, pilot);
  let shield, outline, target;

  function roleOf(element) {
    const name = element.localName;
    if (element.getAttribute("role")) return element.getAttribute("role");
    if (name === "input") return INPUT_ROLES[element.type] ?? "textbox";
    return /^h[1-6]$/.test(name) ? "heading" : (ROLES[name] ?? name);
  }

  function textOf(element) {
    const label = element.getAttribute("aria-label") || element.labels?.[0]?.innerText;
    return label || element.innerText || element.getAttribute("alt") || element.getAttribute("placeholder") || "";
  }

  function selectorOf(element) {
    const root = element.getRootNode();
    const steps = [];
    for (let each = element; each; each = each.parentElement) {
      const id = each.getAttribute("id");
      const alike = [...each.parentNode.children].filter(other => other.localName === each.localName);
      const classes = [...each.classList].slice(0, 2).map(name => `.${CSS.escape(name)}`).join("");
      const place = alike.length > 1 ? `:nth-of-type(${alike.indexOf(each) + 1})` : "";
      steps.unshift(id ? `#${CSS.escape(id)}` : CSS.escape(each.localName) + classes + place);
      if (root.querySelectorAll(steps.join(" > ")).length === 1) break;
    }
    return (root.host ? `${selectorOf(root.host)} >>> ` : "") + steps.join(" > ");
  }

  // The document as it is now, with what was typed, drawn and scrolled. It is built in a document that loads nothing.
  async function copyOfDocument(picked) {
    const inert = document.implementation.createHTMLDocument();
    const rulesOf = sheet => [...sheet.cssRules].map(rule => rule.cssText).join("\n");
    const adopted = root => (root.adoptedStyleSheets ?? []).map(sheet =>
      Object.assign(inert.createElement("style"), { textContent: rulesOf(sheet) }));
    const fetching = [];
    const children = node => [...node.childNodes].map(copy).filter(Boolean);

    // Whoever draws the copy can reach only the app.
    function inlined({ href, media }) {
      const style = Object.assign(inert.createElement("style"), { media });
      const request = fetch(href, { cache: "force-cache", signal: AbortSignal.timeout(2000) });
      fetching.push(request.then(async response => { style.textContent = await response.text(); }));
      return style;
    }

    function copy(node) {
      if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeType === Node.TEXT_NODE && inert.importNode(node);
      if (node.matches("script, noscript, meta[http-equiv]")) return null;
      if (node.matches("link[rel~=stylesheet][href]") && new URL(node.href).origin !== location.origin) return inlined(node);
      const twin = inert.importNode(node);
      const flag = (name, value = "") => twin.setAttribute(`data-pilot-${name}`, value);
      if (node.shadowRoot) {
        const template = inert.createElement("template");
        template.setAttribute("shadowrootmode", "open");
        template.content.append(...children(node.shadowRoot), ...adopted(node.shadowRoot));
        twin.append(template);
      }
      twin.append(...children(node));
      if (node.localName === "style" && node.sheet && !node.textContent.trim()) twin.textContent = rulesOf(node.sheet);
      if (node.localName === "textarea") twin.textContent = node.value;
      if (node.localName === "option") twin.toggleAttribute("selected", node.selected);
      if (node.localName === "input") {
        twin.setAttribute("value", node.type === "password" ? "•".repeat(node.value.length) : node.value);
        twin.toggleAttribute("checked", node.checked);
      }
      if (node.localName === "canvas") {
        try {
          twin.style.background = `url(${node.toDataURL()}) 0 0 / 100% 100%`;
        } catch { /* It holds a picture from elsewhere, and stays blank. */ }
      }
      if (node.scrollLeft || node.scrollTop) flag("scroll", `${node.scrollLeft} ${node.scrollTop}`);
      if (node.matches("dialog:modal")) flag("modal");
      if (node.matches(":popover-open")) flag("popover");
      if (node === picked) flag("picked");
      return twin;
    }

    const html = copy(document.documentElement);
    html.append(...adopted(document));
    await Promise.allSettled(fetching);
    return (document.compatMode === "CSS1Compat" ? "<!doctype html>" : "") + html.outerHTML;
  }

  async function pick(element) {
    stop();
    tell({
      type: "picked",
      element: {
        selector: selectorOf(element), role: roleOf(element), text: textOf(element), html: element.outerHTML,
        path: path(),
      },
      document: await copyOfDocument(element),
    });
  }

  function under({ clientX, clientY }) {
    let found = document.elementsFromPoint(clientX, clientY).find(each => each !== shield);
    for (let inner; (inner = found?.shadowRoot?.elementsFromPoint(clientX, clientY).find(each => found.shadowRoot.contains(each))); ) found = inner;
    return found;
  }

  function aim(element) {
    if (!(target = element)) return;
    const { left, top, width, height } = element.getBoundingClientRect();
    outline.style.cssText = `position: fixed; left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px;
      outline: 2px solid #e6007e; border-radius: 2px; background: #e6007e18; pointer-events: none`;
  }

  // A layer over the page takes the pointer, so that even a disabled button or a frame can be picked.
  function start() {
    if (shield) return;
    shield = document.createElement("pilot-picker");
    outline = shield.attachShadow({ mode: "closed" }).appendChild(document.createElement("div"));
    shield.popover = "manual";
    shield.style.cssText = "all: initial; position: fixed; inset: 0; cursor: crosshair";
    document.documentElement.append(shield);
    shield.showPopover();
  }

  function stop() {
    shield?.remove();
    shield = target = null;
  }

  function step(by) {
    const shown = [...document.body.querySelectorAll("*")].filter(each => each.checkVisibility() && each.getClientRects().length);
    const next = shown.at(target ? (shown.indexOf(target) + by) % shown.length : 0);
    next?.scrollIntoView({ block: "nearest", behavior: "instant" });
    aim(next);
  }

  function whilePicking(type, act) {
    addEventListener(type, event => {
      if (!shield || (type === "keydown" && event.key === "Tab")) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      act?.(event);
    }, true);
  }

  for (const type of ["pointerdown", "pointerup", "mousedown", "mouseup", "keyup"]) whilePicking(type);
  whilePicking("pointermove", event => aim(under(event)));
  whilePicking("click", event => pick(under(event) ?? document.body));
  whilePicking("keydown", ({ key }) => {
    if (key === "ArrowDown" || key === "ArrowRight") step(1);
    if (key === "ArrowUp" || key === "ArrowLeft") step(-1);
    if (key === "Enter" && target) pick(target);
    if (key === "Escape") tell({ type: "cancelled" });
  });

  addEventListener("message", event => {
    if (event.source !== parent || event.origin !== pilot) return;
    event.stopImmediatePropagation();
    if (event.data.type === "picking") (event.data.on ? start : stop)();
    if (event.data.type === "back") window.navigation?.canGoBack && navigation.back();
  });
  const arrived = () => tell({ type: "arrived", path: path() });
  for (const type of ["DOMContentLoaded", "popstate", "hashchange"]) addEventListener(type, arrived);
  window.navigation?.addEventListener("currententrychange", arrived);
})();
