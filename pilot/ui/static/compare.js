// Two branches side by side. Asking for the evidence starts its run, and asking for an app starts that.

import { one, post, tell } from "./forms.js";
import { Preview } from "./review-preview.js";
import { storeFor } from "./review.js";

const POLL_MILLISECONDS = 500;
const TRUSTED_MILLISECONDS = 3000;
const base = document.body.dataset.app;
const evidence = one("#evidence");
const sides = { a: JSON.parse(evidence.dataset.a), b: JSON.parse(evidence.dataset.b) };
const leaving = new AbortController();
let drawn, timer;
let answeredAt = 0;

async function send(name, body) {
  const reply = await post(`${base}/compare/${name}`, { ...body, ...sides });
  answeredAt = Date.now();
  return reply;
}

function showApp({ side, title }) {
  const store = storeFor({ base: `${base}-${side}`, tell });
  return new Preview(null, { store, send: (name, wish) => send(name, { ...wish, side }), title, signal: leaving.signal }).element;
}

async function ask(wish = {}) {
  clearTimeout(timer);
  try {
    const { html, apps, is_running: isRunning } = await send("evidence", wish);
    if (html !== drawn) evidence.innerHTML = drawn = html;
    if (!one("#apps").firstChild) one("#apps").append(...apps.map(showApp));
    if (isRunning) timer = setTimeout(ask, POLL_MILLISECONDS);
  } catch (refusal) {
    tell(refusal.message);
  }
}

evidence.addEventListener("submit", (event) => {
  event.preventDefault();
  ask({ consent: { commands: new FormData(event.target).getAll("command"), always: event.submitter.name === "always" } });
});
evidence.addEventListener("click", ({ target }) => target.matches("[data-again]") && ask({ afresh: true }));

// There is no time left to have the server prove itself, so the token goes only to one that has just done so.
addEventListener("pagehide", () => {
  clearTimeout(timer);
  leaving.abort();
  if (Date.now() - answeredAt > TRUSTED_MILLISECONDS) return;
  fetch(`${base}/compare/leave`, { method: "POST", body: JSON.stringify(sides), keepalive: true });
});
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

ask();
