// The links and buttons that lead on from a page, and what tells the page from others.

const NAVIGATION = ":is(nav, [role=navigation], [role=tablist])";
const SIGNS_OUT = /(sign|log)[\s_-]?(out|off)/i;
const DELETES = /delete|remove|destroy|clear|reset|cancel|archive|discard|revoke|trash/i;
// These change how every later page looks.
const SWITCHES = /theme|dark|light|language|☀|🌙|☾/iu;

const listens = (target, ...types) => types.some((type) => getEventListeners(target)[type]?.length);
const isOnThisPage = (link) => link.href.split("#")[0] === location.href.split("#")[0];
const isRoute = (hash) => /^#[/!]/.test(hash);

function hasTarget(link) {
  const names = [link.hash.slice(1)];
  try {
    names.push(decodeURIComponent(names[0]));
  } catch {
    // A stray percent sign stands for itself.
  }
  return names.some((name) => name === "top" || document.getElementById(name) || document.getElementsByName(name)[0]);
}

const hasRouter = () => listens(window, "hashchange", "popstate");
const hasScript = (link) => [window, document, ...lineage(link)].some((each) => listens(each, "click"));
const ownLinks = () => all("a[href]").filter((link) => link.origin === location.origin && /^http/.test(link.protocol));

// Where a link leads: a path, "" if only a script knows, or null if it leads to no other view.
function pathOf(link) {
  const page = link.pathname + link.search;
  if (isRoute(link.hash)) return page + link.hash;
  if (!isOnThisPage(link) || !link.href.includes("#")) return page;
  const target = link.hash && document.getElementById(link.hash.slice(1));
  if (target && isShown(target)) return null;
  if (link.hash && (target || hasRouter())) return page + link.hash;
  return link.matches(`${NAVIGATION} *, [role=tab]`) && hasScript(link) ? "" : null;
}

function isHarmlessButton(button) {
  if (button.form && ["submit", "reset"].includes(button.type)) return false;
  const words = `${labelOf(button)} ${button.getAttribute("aria-label")} ${button.id}`;
  const isSwitch = button.matches(":not([role=tab])") && SWITCHES.test(words);
  return isShown(button) && !button.disabled && !isSwitch;
}

function ways() {
  const links = ownLinks().map((link) => [link, pathOf(link)]);
  const buttons = all(`[role=tab]:not(a[href]), ${NAVIGATION} :is(button, [role=button]:not(a[href]))`);
  const controls = [...links, ...buttons.filter(isHarmlessButton).map((button) => [button, ""])];
  // A script turns such a link into a form.
  const isForm = (link) => link.matches("[data-method], [data-turbo-method], [hx-post], [hx-delete]");
  return controls
    .filter(([element, path]) => path !== null && !isForm(element))
    .filter(([element]) => isShown(element) || element.matches(`${NAVIGATION} details *, [role=menu] *`))
    .map(([element, path]) => {
      const label = labelOf(element) || brief(element.textContent);
      const words = `${label} ${path}`;
      const risk = SIGNS_OUT.test(words) ? 2 : Number(DELETES.test(words));
      // A count in a tab's label changes with the data.
      const control = path ? `link ${path}` : `button ${label.replace(/\s*\(?\d+\)?/g, "")}`;
      return { element, control, label, path, risk, listed: element.matches(`:is(${NAVIGATION}, header) *`) };
    });
}

function press(control) {
  const element = ways().find((way) => way.control === control)?.element;
  if (!element) return false;
  // The sweep stays in one tab, and saves no file.
  window.open = () => null;
  element.removeAttribute("download");
  if (element.localName === "a") element.target = "_self";
  addEventListener("submit", (event) => (event.preventDefault(), event.stopImmediatePropagation()), true);
  // Some tabs react as the mouse goes down.
  if (element.matches("[role=tab]")) element.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
  element.click();
  return true;
}

// Which kinds of elements the page holds, however many of each, and whatever they say.
function structure(found) {
  const parts = all("body *").filter(isShown).map((element) => {
    const id = element.getAttribute("id") ?? "";
    const isCell = element.matches("td + td");
    return `${element.parentElement.localName}>${element.localName}${isSteady(id) ? `#${id}` : ""}${isCell ? "+" : ""}`;
  });
  const menu = found.filter((way) => way.path && way.listed);
  const sections = menu.map((way) => way.path.split(/[/?#]+/)[1].replace(/\d+/g, ""));
  const isSignedIn = all(CONTROLS).some((each) => isShown(each) && SIGNS_OUT.test(each.textContent));
  return [...new Set([...parts, ...sections, `${isSignedIn}`])].sort().join(" ");
}

function survey() {
  const found = ways();
  return {
    title: brief(document.title, 80),
    text: document.body?.innerText ?? "",
    structure: structure(found),
    hasViewportTag: Boolean(document.querySelector("meta[name=viewport i]")),
    hasScripts: document.scripts.length > 0,
    isHuge: all("*").length > 6000,
    ways: found.map(({ element, ...way }) => way),
  };
}

function deadAnchors() {
  const isAnchor = (link) => isOnThisPage(link) && link.href.includes("#") && !isRoute(link.hash);
  // A bare "#" is the top of the page, which is rarely what a link in a footer promises.
  const isPlaceholder = (link) => link.matches("footer *") && !/top|home|↑|^$/i.test(labelOf(link));
  const leadsNowhere = (link) => (link.hash ? !hasTarget(link) && !hasRouter() : isPlaceholder(link));
  return ownLinks()
    .filter((link) => isAnchor(link) && isShown(link) && leadsNowhere(link) && !hasScript(link))
    .map((link) => ({
      key: `anchor ${link.hash.replace(/\d+/g, "")}`,
      text: `the link "${labelOf(link)}" leads to ${brief(link.hash) || "#"}, which is nothing on the page`,
    }));
}
