// What the user has decided and written so far. It goes by each hunk's content, so it outlasts a change to the others.

export class Choices {
  constructor(files, store) {
    this.hunks = files.flatMap(file => file.hunks.map(hunk => Object.assign(hunk, { path: file.path })));
    this.hunks.forEach((hunk, number) => { hunk.number = number; });
    this.store = store;
    this.load();
  }

  load() {
    Object.assign(this, { kept: {}, parted: {}, comments: {} }, this.store.get("hunks"));
  }

  save() {
    const { kept, parted, comments } = this;
    this.store.set("hunks", { kept, parted, comments });
  }

  // A piece is what one choice is about: a hunk, or a part of one that was split.
  piecesOf(hunk) {
    if (!this.parted[hunk.id]) return [{ hunk, key: hunk.id, part: null, from: 0, to: hunk.rows.length }];
    return hunk.parts.map(([from, to], part) => ({ hunk, key: `${hunk.id}/${part}`, part, from, to }));
  }

  get pieces() {
    return this.hunks.flatMap(hunk => this.piecesOf(hunk));
  }

  decide(pieces, keep) {
    for (const { key } of pieces) this.kept[key] = keep;
    this.save();
  }

  split(hunk) {
    this.parted[hunk.id] = true;
    this.decide(this.piecesOf(hunk), this.kept[hunk.id]);
  }

  // Neighbouring parts share their context. A comment there belongs to the first.
  commentsOn({ hunk, part, from, to }) {
    const first = part ? hunk.parts[part - 1][1] : from;
    return Object.values(this.comments)
      .filter(({ id, row }) => id === hunk.id && (row === null || (row >= first && row < to)))
      .sort((a, b) => a.row - b.row);
  }

  write(hunk, row, text) {
    if (text.trim()) this.comments[`${hunk.id}:${row}`] = { id: hunk.id, path: hunk.path, row, text };
    else delete this.comments[`${hunk.id}:${row}`];
    this.save();
  }

  // Comments on hunks that have changed since.
  get strays() {
    const ids = new Set(this.hunks.map(hunk => hunk.id));
    return Object.values(this.comments).filter(({ id }) => !ids.has(id));
  }

  get marks() {
    return this.pieces.map(piece => ({
      hunk: piece.hunk.number,
      part: piece.part,
      keep: this.kept[piece.key] !== false,
      comments: this.commentsOn(piece).map(({ row, text }) => ({ row: row === null ? null : row - piece.from, text })),
    }));
  }

  forgetSent() {
    const comments = Object.fromEntries(this.strays.map(each => [`${each.id}:${each.row}`, each]));
    this.store.set("hunks", { comments });
  }
}
