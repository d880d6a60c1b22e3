// The app by itself, between reviews. A report from here is a request for a change.

import { one, post, tell } from "./forms.js";
import { Preview } from "./review-preview.js";
import { storeFor } from "./review.js";

const base = document.body.dataset.app;

async function send(name, body) {
  const reply = await post(`${base}/review/${name}`, name === "preview" ? { ...body, between_reviews: true } : body);
  if (name === "report") location.assign(`${base}/`);
  return reply;
}

const preview = new Preview({ fingerprint: "" }, { store: storeFor({ base, tell }), send, signal: new AbortController().signal });
one("#running").append(preview.element);
