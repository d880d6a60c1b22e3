// The diff: keep and drop, comments on lines, and the keys of `git add -p`.

import { Choices } from "./review-choices.js";
import { button, counted, el, press, sending } from "./review-dom.js";

const KEYS = [
  ["y", "Keep this hunk"], ["n", "Drop this hunk"],
  ["a", "Keep this and the rest of the file"], ["d", "Drop this and the rest of the file"],
  ["q", "Drop this and all that remain"], ["s", "Split it into smaller hunks"],
  ["j k", "Go to the next or the previous hunk"], ["↓ ↑", "Move from line to line"],
  ["c", "Comment on this line"], ["?", "Show or hide these keys"],
];
const VERDICTS = { apply: ["good", "Passed"], rework: ["wary", "Sent back"], drop: ["bad", "Dropped"] };
const ROWS = { "+": "added", "-": "removed", " ": "same" };
const ROWS_IN_A_BLOCK = 50;

export class Diff {
  constructor(change, { store, send }) {
    this.choices = new Choices(change.files, store);
    this.views = new Map();
    this.tally = el("p.rv-tally", { role: "status", tabindex: -1 });
    this.problem = el("p.rv-problem", { role: "alert" });
    this.sender = el("button.primary", { type: "button" });
    this.sender.onclick = sending(this.sender, this.problem, async () => {
      await send("marks", { fingerprint: change.fingerprint, marks: this.choices.marks });
      this.markSent();
    });
    this.keys = el("dl.rv-keys", { hidden: true }, KEYS.map(([keys, meaning]) =>
      el("div", {}, el("dt", {}, keys.split(" ").map(key => el("kbd", {}, key))), el("dd", {}, meaning))));
    this.helper = button("Keys", () => this.toggleKeys(), { class: "rv-plain", "aria-expanded": "false", "aria-keyshortcuts": "?" });
    this.list = el("div.rv-files");
    this.element = el("section.rv-diff", { "aria-label": "The change" },
      el("header.rv-bar", {}, el("h3", {}, "The change"), figures(this.choices.hunks),
        el("span.rv-by.rv-tip", {}, "Click a line's number to comment on it."), this.helper),
      this.list,
      el("footer.rv-foot", {}, this.keys, this.problem, el("div", {}, this.tally, this.sender)));
    this.files = change.files;
    this.draw();
  }

  // Whether approving the task as it is would pass over something that the user has marked.
  get hasUnsent() {
    return !this.isSent && this.choices.marks.some(mark => !mark.keep || mark.comments.length);
  }

  markSent() {
    this.choices.forgetSent();
    this.isSent = true;
    this.tally.textContent = "Sent.";
  }

  reload() {
    this.choices.load();
    this.draw();
  }

  // In place, since the user may be typing a comment.
  colour(files) {
    files.flatMap(file => file.hunks).forEach(({ rows }, number) => { this.choices.hunks[number].rows = rows; });
    for (const { piece, rows } of this.views.values()) {
      rows.forEach((row, index) => row.lastChild.replaceWith(codeOf(piece.hunk.rows[piece.from + index])));
    }
  }

  draw() {
    this.views.clear();
    this.list.replaceChildren(...this.choices.strays.map(each => this.stray(each)), ...this.files.map(file =>
      el("details.rv-file", { open: true },
        el("summary", {}, el("code", {}, file.path), figures(file.hunks)),
        file.hunks.flatMap(hunk => this.choices.piecesOf(hunk)).map(piece => this.view(piece)))));
    if (!this.files.length) this.list.append(el("p.rv-empty", {}, "No file has changed."));
    this.sender.hidden = !this.files.length;
    const pieces = this.choices.pieces;
    this.select(this.views.get(this.current?.key)?.piece ?? pieces.find(each => this.isOpen(each)) ?? pieces[0]);
    this.count();
  }

  stray({ id, path, row, text }) {
    const dismiss = () => { this.choices.write({ id }, row, ""); notice.remove(); };
    const notice = el("div.rv-stray", {},
      el("p", {}, "You had not sent this comment, and its lines in ", el("code", {}, path), " have changed."),
      el("blockquote", {}, text), button("Dismiss", dismiss));
    return notice;
  }

  view(piece) {
    const { hunk, from, to } = piece;
    const rows = hunk.rows.slice(from, to).map(rowOf);
    const firstChanged = hunk.rows.slice(from, to).findIndex(([sign]) => sign !== " ");
    const [, old, now] = hunk.rows[from + firstChanged] ?? [];
    const place = rows.length ? `${hunk.path}, line ${now ?? old}` : hunk.path;
    const choose = keep => () => this.decide([piece], this.choices.kept[piece.key] === keep ? undefined : keep);
    const view = { piece, rows, at: firstChanged, editors: new Map() };
    view.keep = button("Keep", choose(true), { class: "rv-keep" });
    view.drop = button("Drop", choose(false), { class: "rv-drop" });
    view.element = el("div.rv-hunk", { role: "group", "aria-label": place, tabindex: -1, onfocusin: () => this.select(piece) },
      el("div.rv-head", {}, verdictOf(hunk.verdict), el("div.rv-actions", {},
        piece.part === null && hunk.parts.length > 0 && button("Split", () => this.split(piece), { class: "rv-plain" }),
        button("Comment", () => this.comment(view), { class: "rv-plain" }),
        el("div.rv-switch", {}, view.keep, view.drop))),
      hunk.note && el("p.rv-note", {}, hunk.note),
      blocksOf(rows));
    view.element.addEventListener("click", ({ target }) => {
      const row = target.closest(".rv-row");
      if (row) this.point(view, rows.indexOf(row));
      if (row && target.closest("i")) this.comment(view);
    });
    this.views.set(piece.key, view);
    for (const { row, text } of this.choices.commentsOn(piece)) this.editor(view, row, text);
    this.paint(piece);
    return view.element;
  }

  editor(view, row, text = "") {
    const { hunk, from } = view.piece;
    const [, old, now] = hunk.rows[row] ?? [];
    const label = row === null ? "Comment" : now ? `Comment on line ${now}` : `Comment on removed line ${old}`;
    const write = words => { this.choices.write(hunk, row, words); this.count(); };
    const remove = () => { write(""); view.editors.delete(row); view.element.focus({ preventScroll: true }); editor.remove(); };
    const box = el("textarea", { rows: 2, placeholder: "What should change here?", oninput: () => write(box.value) }, text);
    box.onkeydown = event => {
      if (event.key !== "Escape" && !(event.key === "Enter" && (event.ctrlKey || event.metaKey))) return;
      event.stopPropagation();
      if (box.value.trim()) view.element.focus({ preventScroll: true });
      else remove();
    };
    const editor = el("div.rv-comment", {}, el("label", {}, el("span", {}, label), box), button("Remove", remove, { class: "rv-plain" }));
    if (row === null) view.element.append(editor);
    else view.rows[row - from].after(editor);
    view.editors.set(row, box);
    return box;
  }

  comment(view) {
    const { hunk, part, from } = view.piece;
    const row = view.rows.length ? from + view.at : null;
    const isShared = part && row < hunk.parts[part - 1][1];
    const owner = isShared ? this.views.get(`${hunk.id}/${part - 1}`) : view;
    (owner.editors.get(row) ?? this.editor(owner, row)).focus();
  }

  isOpen(piece) {
    return this.choices.kept[piece.key] === undefined;
  }

  paint(piece) {
    const { element, keep, drop } = this.views.get(piece.key);
    const choice = this.choices.kept[piece.key];
    press(keep, choice === true);
    press(drop, choice === false);
    element.classList.toggle("dropped", choice === false);
  }

  count() {
    const marks = this.choices.marks;
    const open = this.choices.pieces.filter(each => this.isOpen(each)).length;
    const dropped = marks.filter(mark => !mark.keep).length;
    const comments = marks.reduce((sum, mark) => sum + mark.comments.length, 0);
    const kept = marks.length - dropped;
    this.tally.textContent = [
      `Keeps ${kept} of ${counted(marks.length, "hunk")}` + (open && open < marks.length ? ` (${open} unmarked)` : ""),
      comments && counted(comments, "comment"),
    ].filter(Boolean).join(" · ");
    this.sender.textContent = comments ? "Send to the Developer" : dropped ? "Drop and check again" : "Keep all";
    this.sender.classList.toggle("primary", dropped + comments > 0 || !open);
  }

  decide(pieces, keep) {
    this.choices.decide(pieces, keep);
    pieces.forEach(piece => this.paint(piece));
    this.count();
  }

  split(piece) {
    if (piece.part !== null || !piece.hunk.parts.length) return;
    this.choices.split(piece.hunk);
    const parts = this.choices.piecesOf(piece.hunk);
    this.views.get(piece.key).element.replaceWith(...parts.map(part => this.view(part)));
    this.views.delete(piece.key);
    this.count();
    this.go(parts[0]);
  }

  select(piece) {
    const [left, entered] = [this.current, piece].map(each => this.views.get(each?.key));
    this.current = piece;
    left?.element.classList.remove("current");
    if (left) left.element.tabIndex = -1;
    if (!entered) return;
    entered.element.classList.add("current");
    entered.element.tabIndex = 0;
    this.point(entered, entered.at);
  }

  point(view, index) {
    this.list.querySelector(".rv-row.at")?.classList.remove("at");
    view.at = Math.max(0, Math.min(index, view.rows.length - 1));
    view.rows[view.at]?.classList.add("at");
  }

  go(piece) {
    const { element } = this.views.get(piece.key);
    element.closest("details").open = true;
    element.focus({ preventScroll: true });
    element.scrollIntoView({ block: element.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
  }

  toggleKeys() {
    this.keys.hidden = !this.keys.hidden;
    this.helper.ariaExpanded = !this.keys.hidden;
  }

  // Whether the key was one of ours.
  onKey({ key, target }) {
    if (!this.current) return false;
    const pieces = this.choices.pieces;
    const index = pieces.findIndex(each => each.key === this.current.key);
    const view = this.views.get(this.current.key);
    const later = pieces.slice(index + 1).filter(each => this.isOpen(each));
    if (["y", "n", "a", "d", "q"].includes(key)) {
      const rest = later.filter(each => key === "q" || ("ad".includes(key) && each.hunk.path === view.piece.hunk.path));
      this.decide([view.piece, ...rest], "ya".includes(key));
      const next = [...later, ...pieces].find(each => this.isOpen(each));
      // Not the button, which is one Tab further: these may be the letters of a sentence, and a space would press it.
      if (next && key !== "q") this.go(next);
      else this.tally.focus();
    } else if (key === "j" || key === "k") {
      this.go(pieces[index + (key === "j" ? 1 : -1)] ?? view.piece);
    } else if ((key === "ArrowDown" || key === "ArrowUp") && target === view.element) {
      this.point(view, view.at + (key === "ArrowDown" ? 1 : -1));
      view.rows[view.at]?.scrollIntoView({ block: "nearest" });
    } else if (key === "s") this.split(view.piece);
    else if (key === "c") this.comment(view);
    else if (key === "?") this.toggleKeys();
    else return false;
    return true;
  }
}

function figures(hunks) {
  const count = wanted => hunks.reduce((sum, hunk) => sum + hunk.rows.filter(([sign]) => sign === wanted).length, 0);
  const [added, removed] = [count("+"), count("-")];
  return el("span.rv-figures", {},
    added > 0 && el("span.rv-plus", {}, `+${added.toLocaleString("en")}`),
    removed > 0 && el("span.rv-minus", {}, `−${removed.toLocaleString("en")}`));
}

function verdictOf(given) {
  if (!given) return el("p.rv-verdict", {}, el("span.rv-by", {}, "No reviewer has judged this hunk."));
  const [tone, word] = VERDICTS[given.verdict];
  return el("p.rv-verdict", {}, el(`span.tag.${tone}`, {}, word), " ", given.reason, " ", el("span.rv-by", {}, given.by));
}

function codeOf([sign, , , pieces, lacksEnd]) {
  return el({ "+": "ins", "-": "del", " ": "span" }[sign], { class: "rv-code" },
    pieces.map(([colour, text]) => (colour ? el(`span.hl-${colour}`, {}, text) : text)),
    lacksEnd && el("span.rv-by", {}, " (no line end)"));
}

function rowOf(row) {
  const [sign, old, now] = row;
  return el(`div.rv-row.${ROWS[sign]}`, {}, el("i", {}, old && `${old}`), el("i", {}, now && `${now}`), codeOf(row));
}

// The browser lays out only the blocks in sight, and still finds text in the others.
function blocksOf(rows) {
  const blocks = [];
  for (let start = 0; start < rows.length; start += ROWS_IN_A_BLOCK) {
    const some = rows.slice(start, start + ROWS_IN_A_BLOCK);
    blocks.push(el("div.rv-rows", {}, some));
    blocks.at(-1).style.setProperty("--rows", some.length);
  }
  return blocks;
}
