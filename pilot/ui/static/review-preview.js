// The running app, in a frame on another site. Nothing that the frame says is trusted: it can only fill in a report.

import { button, el, press } from "./review-dom.js";
import { Report } from "./review-report.js";

// No top navigation and no pop-ups. Its own origin is the proxy's, which gives it cookies and storage.
const SANDBOX = "allow-scripts allow-same-origin allow-forms allow-modals allow-downloads";
const LEAST_DESKTOP = 1024;
const PHONE = 390;

export class Preview {
  // Without a change there is nothing to report on, and the app is only shown.
  constructor(change, { store, send, signal, title }) {
    Object.assign(this, { store, send, signal, title });
    this.report = change && new Report(change, { store, send });
    this.view = { width: "desktop", isLarge: false, ...store.get("view") };
    this.widths = Object.entries({ desktop: "Desktop", phone: "Phone" }).map(([width, label]) =>
      button(label, () => this.arrange({ width }), { "data-width": width }));
    this.enlarger = button("Enlarge", () => {
      this.arrange({ isLarge: !this.view.isLarge });
      this.element.scrollIntoView();
    }, { class: "rv-plain rv-enlarge" });
    this.picker = button("Point at a problem", () => this.pick(!this.isPicking), { class: "rv-pick", "aria-pressed": "false" });
    this.address = el("input", { "aria-label": "Path in the app", value: "/", spellcheck: "false", autocomplete: "off" });
    this.tools = el("form.rv-address", { hidden: true, onsubmit: event => { event.preventDefault(); this.visit(); } },
      button("←", () => this.tell({ type: "back" }), { class: "rv-plain", "aria-label": "Back", title: "Back" }),
      button("↻", () => this.visit(), { class: "rv-plain", "aria-label": "Reload", title: "Reload" }),
      this.address, change && this.picker);
    this.hint = el("p.rv-hint", { role: "status" });
    this.stage = el("div.rv-stage");
    this.log = el("pre", { tabindex: 0, role: "group", "aria-label": "The server's log" });
    this.logs = el("details.rv-log", { ontoggle: () => this.logs.open && this.ask() }, el("summary", {}, "Server log"), this.log,
      button("Restart on empty data", () => this.ask({ afresh: true })));
    this.element = el("section.rv-preview", { "aria-label": title ?? "The running app" },
      el("header.rv-bar", {}, el("h3", {}, title ?? "The app"), this.enlarger,
        el("div.rv-switch", { role: "group", "aria-label": "Width" }, this.widths)),
      this.tools, this.report?.element, this.stage, this.hint, this.logs);

    addEventListener("message", event => this.hear(event), { signal });
    addEventListener("keydown", ({ key }) => key === "Escape" && this.isPicking && this.pick(false), { signal });
    const observer = new ResizeObserver(() => this.fit());
    observer.observe(this.stage);
    signal.addEventListener("abort", () => { observer.disconnect(); this.frame?.remove(); });
    this.arrange({});
    this.show({ phase: "starting" });
    this.follow();
  }

  async follow() {
    while (!this.signal.aborted) {
      await this.ask();
      await new Promise(resolve => setTimeout(resolve, this.status.phase === "starting" ? 250 : 1500));
    }
  }

  // Asking how the app stands also starts it, if it may run and does not.
  async ask(wish = {}) {
    const asked = (this.asked = Symbol());
    const status = await this.send("preview", { ...wish, with_log: this.logs.open })
      .catch(error => ({ phase: "unavailable", problem: error.message }));
    if (asked === this.asked && !this.signal.aborted) this.show(status);
  }

  show(status) {
    const earlier = this.status;
    this.status = status;
    if (status.log != null && this.log.textContent !== (status.log || "Nothing yet.")) {
      this.log.textContent = status.log || "Nothing yet.";
      this.log.scrollTop = this.log.scrollHeight;
    }
    if (["phase", "origin", "problem", "command"].every(key => earlier?.[key] === status[key])) return;
    this.frame = null;
    this.tools.hidden = this.logs.hidden = status.phase !== "running";
    this.stage.classList.toggle("live", status.phase === "running");
    this.pick(false);
    if (status.phase === "running") this.visit();
    else this.stage.replaceChildren(el("div.rv-notice", { role: "status" }, this.notice(status)));
  }

  notice({ phase, problem, command, caution, log }) {
    const output = (text, label) => el("pre", { tabindex: 0, role: "group", "aria-label": label }, text);
    const consenting = (label, always) => button(label, () => this.ask({ consent: { command, always } }));
    if (phase === "consent") {
      return [el("p", {}, "This command starts the app. Run it?"), output(command, "The command"),
        caution && el("p.rv-problem", {}, caution),
        el("div", {}, consenting("Run it once", false), " ", consenting("Always allow it in this project", true))];
    }
    if (phase === "failed") {
      return [el("p", {}, el("strong", {}, "The app is not running. "), problem), log && output(log, "The server's log"),
        el("div", {}, button("Start it again", () => this.ask({ afresh: true })))];
    }
    return el("p.rv-by", {}, problem || "Starting the app…");
  }

  // A new frame each time, so that the tab's own Back is left alone.
  visit() {
    const path = this.address.value.trim().replace(/^[/\\]*/, "/");
    this.frame = el("iframe", {
      title: this.title ?? "The app under review", sandbox: SANDBOX, referrerpolicy: "no-referrer", allow: "", src: this.status.origin + path,
    });
    this.stage.replaceChildren(this.frame);
    this.fit();
  }

  arrange(wish) {
    this.store.set("view", Object.assign(this.view, wish));
    for (const each of this.widths) press(each, each.dataset.width === this.view.width);
    press(this.enlarger, this.view.isLarge);
    this.element.classList.toggle("large", this.view.isLarge);
    this.element.classList.toggle("phone", this.view.width === "phone");
    this.fit();
  }

  fit() {
    if (!this.frame) return;
    const { clientWidth: room, clientHeight: height } = this.stage;
    const width = this.view.width === "phone" ? PHONE : Math.max(room, LEAST_DESKTOP);
    const scale = Math.min(1, room / width) || 1;
    this.size = { width, height: Math.round(height / scale) };
    Object.assign(this.frame.style, {
      width: `${width}px`, height: `${this.size.height}px`, transform: `scale(${scale})`,
      left: `${(room - width * scale) / 2}px`,
    });
  }

  tell(message) {
    this.frame?.contentWindow?.postMessage(message, this.status.origin);
  }

  pick(isOn) {
    this.isPicking = isOn;
    press(this.picker, isOn);
    this.tell({ type: "picking", on: isOn });
    const { phase, sign_in: signIn, warning } = this.status;
    const resting = [signIn && `Sign in: ${signIn}`, warning || "It runs on a copy, with empty data."].filter(Boolean);
    const picking = ["Click what is wrong, or use the arrow keys and Enter. Esc cancels."];
    this.hint.replaceChildren(...(phase !== "running" ? [] : isOn ? picking : resting).map(text => el("span", {}, text)));
    if (isOn) this.frame.focus();
  }

  hear({ source, origin, data }) {
    if (!this.frame || source !== this.frame.contentWindow || origin !== this.status.origin) return;
    if (data?.type === "arrived") {
      if (typeof data.path === "string" && document.activeElement !== this.address) this.address.value = data.path.slice(0, 2000);
      if (this.isPicking) this.tell({ type: "picking", on: true });
    } else if (this.isPicking && data?.type === "cancelled") {
      this.pick(false);
    } else if (this.isPicking && data?.type === "picked") {
      this.pick(false);
      this.report.begin(data, this.size);
    }
  }
}
