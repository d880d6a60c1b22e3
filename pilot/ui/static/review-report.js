// A report about an element. The frame's words are shown as text, and go nowhere until the user sends them.

import { button, el, sending } from "./review-dom.js";

const MOST = { selector: 2000, role: 100, text: 2000, html: 10000, path: 2000 };
const MOST_OF_A_DOCUMENT = 5_000_000;
const bounded = (value, most) => (typeof value === "string" ? value.slice(0, most).toWellFormed() : "");

export class Report {
  constructor(change, { store, send }) {
    Object.assign(this, { store, send, fingerprint: change.fingerprint });
    this.evidence = el("div.rv-evidence");
    this.problem = el("p.rv-problem", { role: "alert" });
    this.words = el("textarea", { rows: 3, required: true, oninput: () => store.set("words", this.words.value) });
    this.words.value = store.get("words") ?? "";
    this.sender = el("button.primary", {}, "Send the report");
    const submit = sending(this.sender, this.problem, () => this.submit());
    this.element = el("form.rv-report", { hidden: true, "aria-label": "Report a problem", onsubmit: submit },
      this.evidence, el("label", {}, el("span", {}, "What is wrong, or what should change?"), this.words), this.problem,
      el("div.rv-actions", {}, el("span.rv-by.rv-along", {}, "Your comments and choices go with it."), button("Discard", () => this.discard(), { class: "rv-plain" }), this.sender));
    this.gathering = store.get("report");
    if (this.gathering) this.show(this.gathering);
  }

  get isReady() {
    return !this.element.hidden && this.words.value.trim() !== "";
  }

  async submit() {
    const { element, screenshot, log } = await this.gathering;
    const chosen = new FormData(this.element);
    await this.send("report", {
      fingerprint: this.fingerprint, words: this.words.value, element,
      screenshot: chosen.has("screenshot") ? screenshot : "", log: chosen.has("log") ? log : "",
    });
    this.discard();
  }

  async begin(picked, { width, height }) {
    const fields = Object.entries(MOST).map(([name, most]) => [name, bounded(picked.element?.[name], most)]);
    const clamped = pixels => Math.max(100, Math.min(pixels, 4000));
    const element = { ...Object.fromEntries(fields), width: clamped(width), height: clamped(height) };
    const without = gap => ({ element, screenshot: "", log: "", gap });
    const gathering = (this.gathering = this.send("evidence", {
      element,
      document: picked.document?.length > MOST_OF_A_DOCUMENT ? "" : bounded(picked.document, MOST_OF_A_DOCUMENT),
      is_dark: matchMedia("(prefers-color-scheme: dark)").matches,
    }).catch(error => without(error.message)));
    this.store.set("report", without("The page was left before the screenshot was taken."));
    this.show(without("Taking a screenshot…"));
    this.words.focus();
    const evidence = await gathering;
    if (gathering !== this.gathering) return;
    this.store.set("report", evidence);
    this.show(evidence);
  }

  show({ element, screenshot, log, gap }) {
    const option = (name, label) => el("label", {}, el("input", { type: "checkbox", name, checked: true }), label);
    const picture = screenshot && el("img", {
      src: `data:image/png;base64,${screenshot}`, alt: "The page, with the element marked",
      onclick: () => this.evidence.querySelector("details").toggleAttribute("open"),
    });
    this.evidence.replaceChildren(
      picture || el("p.rv-by", {}, gap),
      el("div", {},
        el("p.rv-element", {}, el("span.tag", {}, element.role || "element"), " ", element.text.slice(0, 120)),
        el("p.rv-by", {}, el("code", {}, element.selector), ` on ${element.path} at ${element.width} px`),
        el("p.rv-options", {}, screenshot && option("screenshot", "Screenshot"), log && option("log", "Server log"))),
      el("details", {}, el("summary", {}, "See all that is attached"),
        el("pre", { tabindex: 0, role: "group", "aria-label": "What is attached" }, [element.text, element.html, log].filter(Boolean).join("\n\n"))),
    );
    this.element.hidden = false;
  }

  discard() {
    this.gathering = null;
    this.words.value = this.problem.textContent = "";
    for (const key of ["report", "words"]) this.store.set(key, null);
    this.element.hidden = true;
  }
}
