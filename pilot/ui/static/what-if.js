// Starts a revision. The build's page then shows what it would do, and asks.

import { one, post, submit } from "./forms.js";

const base = document.body.dataset.app;
const form = one("form.question");

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = event.submitter.name === "choice" ? event.submitter.value : form.elements.text.value;
  submit(form, async () => {
    await post(`${base}/revise`, { marker: form.dataset.marker, text });
    location.assign(`${base}/`);
  });
});
