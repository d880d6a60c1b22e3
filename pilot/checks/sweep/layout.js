// Finds what a person cannot see or reach at this width.

// Less than this many pixels costs nobody a letter.
const SLACK = 4;
const MOVES_ON_PURPOSE = /carousel|slide|swiper|marquee|ticker|track/i;

const root = document.documentElement;
// The body's overflow is the screen's, unless the root has its own.
const screenBox = styleOf(root).overflow === "visible" && document.body ? document.body : root;
const scrolls = (overflow) => overflow === "auto" || overflow === "scroll";
const pixels = (length) => `${Math.round(length)} px`;

// The boxes whose overflow applies to an element's content, from the inside out. A positioned element escapes some.
const holdersOf = remembered((element) => {
  if (!element || element === root || element === screenBox) return [];
  const { position, display, overflow } = styleOf(element);
  const holds = (each) => {
    const style = styleOf(each);
    if (style.transform !== "none") return true;
    return position !== "fixed" && (position !== "absolute" || style.position !== "static");
  };
  const parent = element.matches(":modal") ? null : lineage(element.parentElement).find(holds);
  const clips = overflow !== "visible" && !["inline", "contents"].includes(display);
  return [...(clips ? [element] : []), ...holdersOf(parent)];
});

const isPinned = (element) => lineage(element).some((each) => styleOf(each).position === "fixed");
const isLive = (element) => isShown(element) && !element.closest("[inert], [aria-hidden=true]");

function isCutOnPurpose(element, holder) {
  const line = lineage(element);
  return line.slice(0, holder ? line.indexOf(holder) + 1 : line.indexOf(document.body)).some((each) => {
    const style = styleOf(each);
    const isShortened = style.textOverflow === "ellipsis" || style.webkitLineClamp !== "none";
    const isMoving = each.getAnimations().length > 0 || MOVES_ON_PURPOSE.test(each.getAttribute("class") ?? "");
    return isShortened || isMoving || style.maskImage !== "none";
  });
}

function tableFinding(table, edge, where) {
  const cells = [...(table.rows[0]?.cells ?? [])].filter(isShown);
  const hidden = cells.filter((cell) => boxOf(cell).right - parseFloat(styleOf(cell).paddingRight) > edge + SLACK);
  if (!hidden.length) return null;
  const names = hidden.filter((cell) => cell.localName === "th").map((cell) => brief(cell.innerText, 20));
  const columns = names.some(Boolean) ? ` (${brief(names.filter(Boolean).join(", "), 60)})` : "";
  const count = `${hidden.length} of its ${cells.length} columns${columns}`;
  const first = cells[0].localName === "th" ? brief(cells[0].innerText) : "";
  return { key: `table${markOf(table)} ${first}`, text: `${kindOf(table)} has ${count} cut off by ${where}` };
}

function cutTables(width) {
  const found = new Map();
  for (const table of all("table").filter((each) => isLive(each) && !each.closest(CODE))) {
    const box = boxOf(table);
    const limits = holdersOf(table).filter((each) => each !== table || styleOf(table).display === "block");
    const holder = limits.find((each) => boxOf(each).right < box.left + table.scrollWidth - SLACK);
    const edge = Math.min(holder ? boxOf(holder).right : Infinity, root.clientWidth);
    // On a desktop, a table with many columns may well scroll in its box.
    const mayScroll = width === "desktop" && holder && scrolls(styleOf(holder).overflowX);
    if (mayScroll || box.left >= edge) continue;
    const where = holder && holder !== table ? kindOf(holder) : "the screen's edge";
    const finding = tableFinding(table, edge, where);
    if (finding) found.set(table, finding);
  }
  return found;
}

function sidewaysScroll(tables) {
  const excess = document.scrollingElement.scrollWidth - root.clientWidth;
  if (excess <= SLACK || /hidden|clip/.test(styleOf(screenBox).overflowX)) return [];
  // A table that is already reported stretches whatever is around it.
  if ([...tables.keys()].some((table) => !holdersOf(table).length)) return [];
  const reach = (each) => Math.max(boxOf(each).right, holdersOf(each)[0] ? 0 : boxOf(each).left + each.scrollWidth);
  const isFree = (each) => !holdersOf(each).some((holder) => holder !== each) && !isPinned(each);
  const beyond = all("body *").filter((each) => reach(each) > root.clientWidth + SLACK && isFree(each));
  const furthest = Math.max(...beyond.map(reach));
  const outermost = beyond.filter((each) => reach(each) > furthest - 1);
  const culprit = outermost.find((each) => boxOf(each).right > furthest - 1) ?? outermost.at(-1) ?? document.body;
  const text = `the page scrolls sideways by ${pixels(excess)}, as far as ${nameOf(culprit)} reaches`;
  return [{ key: `sideways ${kindOf(culprit)}`, text }];
}

const AXES = [
  { start: "left", end: "right", overflow: "overflowX", screen: () => root.clientWidth },
  { start: "top", end: "bottom", overflow: "overflowY", screen: () => innerHeight },
];

// The boxes that can cut this content off for good along one axis, with their edges. No holder means the screen.
function* limitsOf(element, holders, axis) {
  for (const holder of holders) {
    const overflow = styleOf(holder)[axis.overflow];
    if (scrolls(overflow)) return;
    // A limit on the height is how "Read more" is made.
    if (axis.end === "bottom" && styleOf(holder).maxHeight !== "none" && !isPinned(holder)) return;
    if (overflow !== "visible") yield { holder, start: boxOf(holder)[axis.start], end: boxOf(holder)[axis.end] };
  }
  const isLocked = axis.end === "right" && /hidden|clip/.test(styleOf(screenBox).overflowX);
  if (isLocked || isPinned(element)) yield { start: 0, end: axis.screen() };
  else if (axis.end === "right" && styleOf(root).direction === "ltr") yield { start: 0, end: Infinity };
}

// What is wholly out of sight is taken for a closed menu, unless it is a control whose row or dialog is in sight.
function companionsOf(element, axis) {
  if (!element.matches(CONTROLS)) return [];
  if (axis.end === "bottom") return isPinned(element) ? [element.closest("form, dialog, [role=dialog]")] : [];
  const row = styleOf(element).position === "static" ? [...element.parentElement.children] : [];
  return row.filter((each) => each.matches(CONTROLS));
}

function cutOf(element, box, holders) {
  const { fontSize, whiteSpace } = styleOf(element);
  // Spaces that are kept hang over the end of a line.
  const slack = Math.max(SLACK, parseFloat(fontSize) * (whiteSpace === "pre-wrap" ? 2 : 0.5));
  for (const axis of AXES) {
    for (const { holder, start, end } of limitsOf(element, holders, axis)) {
      const lost = Math.max(start - box[axis.start], box[axis.end] - end);
      if (lost <= slack) continue;
      const companions = companionsOf(element, axis).filter((each) => each && (!holder || holder.contains(each)));
      const isInSight = (each) => each[axis.end] > start + 1 && each[axis.start] < end - 1;
      const isMissed = [box, ...companions.map(boxOf)].some(isInSight);
      return isMissed && !isCutOnPurpose(element, holder) ? { holder, lost } : null;
    }
  }
  return null;
}

function textBox(node) {
  const range = document.createRange();
  range.selectNodeContents(node);
  return range.getBoundingClientRect();
}

function clipped(tables, controls) {
  const texts = shownTexts().map((node) => [node.parentElement, textBox(node), holdersOf(node.parentElement)]);
  const boxes = controls.map((each) => [each, boxOf(each), holdersOf(each).filter((holder) => holder !== each)]);
  return [...boxes, ...texts].flatMap(([element, box, holders]) => {
    if (!isLive(element) || element.closest(`${CODE}, svg, select`) || tables.has(element.closest("table"))) return [];
    const cut = cutOf(element, box, holders);
    if (!cut) return [];
    const where = cut.holder === element ? "its own box" : cut.holder ? kindOf(cut.holder) : "the screen's edge";
    const block = cut.holder ?? lineage(element).find((each) => markOf(each)) ?? element;
    return { key: `clipped ${kindOf(block)}`, text: `${nameOf(element)} is cut off by ${where} (${pixels(cut.lost)})` };
  });
}

const areaOf = (box) => Math.max(0, box.right - box.left) * Math.max(0, box.bottom - box.top);

function common(one, other) {
  const [left, top] = ["left", "top"].map((side) => Math.max(one[side], other[side]));
  const [right, bottom] = ["right", "bottom"].map((side) => Math.min(one[side], other[side]));
  return { left, top, right, bottom };
}

const partInSight = (element) => holdersOf(element).map(boxOf).reduce(common, boxOf(element));

// Dialogs, menus and bars lie over the page on purpose.
function layerOf(element) {
  const floats = (each) => {
    const { position, transform } = styleOf(each);
    return /fixed|sticky/.test(position) || (each !== element && (position === "absolute" || transform !== "none"));
  };
  return lineage(element).find(floats);
}

function overlaps(controls) {
  const isOneBox = (each) => each.getClientRects().length === 1 && styleOf(each).pointerEvents !== "none";
  const placed = controls
    .filter((each) => isOneBox(each) && !each.matches("svg *, [type=range]") && styleOf(each).transform === "none")
    .slice(0, 400)
    .map((element) => ({ element, layer: layerOf(element), box: partInSight(element) }));
  const cover = (one, other) => {
    const [small, large] = [areaOf(one.box), areaOf(other.box)].sort((a, b) => a - b);
    const shared = areaOf(common(one.box, other.box));
    // Such as the button that clears a field, or one on a card that is a link.
    const isInset = shared > small * 0.9 && small < large / 2;
    const isNested = one.element.contains(other.element);
    return shared > Math.max(small * 0.35, 50) && !isInset && !isNested;
  };
  // Playing cards and avatars are fanned out on purpose.
  const isFan = (one, other) =>
    one.className && one.classList[0] === other.classList[0] && !/\p{L}{3}/u.test(one.innerText);
  return placed.flatMap((one, index) => {
    const other = placed.slice(index + 1).find((each) => each.layer === one.layer && cover(one, each));
    if (!other || isFan(one.element, other.element)) return [];
    const text = `${nameOf(one.element)} and ${nameOf(other.element)} cover each other`;
    return { key: `overlap ${kindOf(one.element)}, ${kindOf(other.element)}`, text };
  });
}

function cutOff(width) {
  if (width === "phone" && !document.querySelector("meta[name=viewport i]")) {
    const tag = '<meta name="viewport" content="width=device-width, initial-scale=1">';
    return [{ key: "no viewport tag", text: `a phone shrinks the page from 980 px, as it lacks ${tag}` }];
  }
  const tables = cutTables(width);
  const controls = all(CONTROLS).slice(0, 2000).filter(isLive);
  const found = [...tables.values(), ...sidewaysScroll(tables), ...clipped(tables, controls), ...overlaps(controls)];
  return found.map(({ key, text }) => ({ key, text: `at ${width} width (${pixels(innerWidth)}), ${text}` }));
}
