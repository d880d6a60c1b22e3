// The change beside the running app. `mount` is called when a task or a chat turn comes up for review, once for each
// step, and returns a function that cleans up.

import { post } from "./forms.js";
import { Diff } from "./review-diff.js";
import { el } from "./review-dom.js";
import { Preview } from "./review-preview.js";

const ANSWERS = ["marks", "report"];
const ACCEPTING = "#question button:is([value=approve], [value=commit], [value=keep])";

export function mount(element, app) {
  let fingerprint = "";
  let shown = new AbortController();
  let loading = Promise.resolve();
  let isMounted = true;

  async function load() {
    const change = await post(`${app.base}/review/change`, { fingerprint });
    if (!change || !isMounted) return;
    fingerprint = change.fingerprint;
    shown.abort();
    shown = new AbortController();
    show(element, change, app, shown.signal);
  }

  // The files can change within one step, as when the user edits them by hand.
  function refresh() {
    if (!app.question) return;
    loading = loading.then(load).catch((error) => fingerprint || element.replaceChildren(el("p.rv-empty", {}, error.message)));
  }

  refresh();
  app.addEventListener("question", refresh);
  return () => {
    isMounted = false;
    app.removeEventListener("question", refresh);
    shown.abort();
  };
}

function show(element, change, app, signal) {
  const store = storeFor(app);
  const send = (name, body) => (ANSWERS.includes(name) ? app.answerAt : post)(`${app.base}/review/${name}`, body);
  const diff = new Diff(change, { store, send: (name, body) => (preview.report?.isReady ? preview.report.submit() : send(name, body)) });
  // Whichever button is pressed, all that the user has marked and written goes in one answer.
  async function sendWithMarks(name, body) {
    if (!ANSWERS.includes(name) || !diff.hasUnsent) return send(name, body);
    await send(name, { ...body, fingerprint: change.fingerprint, marks: diff.choices.marks });
    return diff.markSent();
  }
  const preview = change.serves && new Preview(change, { store, send: sendWithMarks, signal });
  app.sendWithMarks = (words) => diff.hasUnsent && sendWithMarks("marks", { words });
  signal.addEventListener("abort", () => { app.sendWithMarks = null; });
  element.replaceChildren(el("div.rv", {}, diff.element, preview && preview.element));
  if (!change.in_colour) {
    const colour = (again) => again.fingerprint === change.fingerprint && diff.colour(again.files);
    // Should this fail, the diff stays plain.
    send("change", { waits_for_colour: true }).then(colour, () => {});
  }

  addEventListener("storage", ({ key }) => key === store.keyOf("hunks") && diff.reload(), { signal });
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("textarea, input, select")) return;
    // The app can hand the focus to this page while the user types into it. Those keys must not judge hunks.
    if (preview && event.target.matches("body, iframe")) return;
    if (diff.onKey(event)) event.preventDefault();
  }, { signal });

  let hasWarned = false;
  addEventListener("click", (event) => {
    if (hasWarned || !event.target.closest(ACCEPTING) || !(diff.hasUnsent || preview.report?.isReady)) return;
    event.preventDefault();
    hasWarned = true;
    diff.problem.textContent = `Your comments and choices are not sent yet. Send them, or press “${event.target.closest("button").querySelector("span").textContent}” again to go on without them.`;
    diff.sender.focus();
  }, { signal, capture: true });
}

// What the user has chosen or typed. It outlasts a reload, and other tabs share it.
export function storeFor(app) {
  const keyOf = (name) => `review:${app.base.split("/").pop()}:${name}`;
  return {
    keyOf,
    get: (name) => JSON.parse(localStorage.getItem(keyOf(name))),
    set(name, value) {
      try {
        if (value) localStorage.setItem(keyOf(name), JSON.stringify(value));
        else localStorage.removeItem(keyOf(name));
      } catch {
        app.tell("The browser's storage is full, so this would not outlast a reload.");
      }
    },
  };
}
