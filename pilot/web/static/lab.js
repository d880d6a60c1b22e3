// The lab's editor. The server does all the checking.

const base = document.body.dataset.base;
const form = document.querySelector("#order");
const list = document.querySelector("#messages");
const problem = document.querySelector("#problem");
const file = document.querySelector("#file");
const run = document.querySelector("#run");
const destinations = document.querySelector("#destinations");
const PAUSE_MILLISECONDS = 300;

const parsed = (html) => new DOMParser().parseFromString(html, "text/html").body.children;

async function post(path, body) {
  problem.textContent = "";
  const response = await fetch(path, { method: "POST", body }).catch(() => null);
  if (response?.ok) return response;
  problem.textContent = response ? await response.text() : "The server has stopped. Start `pilot serve` again.";
  problem.scrollIntoView({ block: "nearest" });
  return null;
}

// A textarea changes line ends, so a text that was not edited is sent as it was stored.
function textOf(area, stored) {
  return area.value === stored.replace(/\r\n?/g, "\n") ? stored : area.value;
}

function messageOf(editor) {
  const message = JSON.parse(editor.dataset.message);
  message.role = editor.querySelector("[data-field=role]").value;
  message.text = textOf(editor.querySelector("[data-field=text]"), message.text ?? "");
  editor.querySelectorAll("[data-field=arguments]").forEach((area, index) => {
    message.tool_calls[index].arguments = textOf(area, message.tool_calls[index].arguments);
  });
  return message;
}

// The form is kept with this page's place in the tab's history, so that Back and Reload find it as it was left.

const fields = () => [...form.querySelectorAll("select, textarea, input[type=number]")];

function keepDraft() {
  history.replaceState({ editors: list.innerHTML, values: fields().map((field) => field.value) }, "");
}

function restoreDraft({ editors, values }) {
  list.replaceChildren(...parsed(editors));
  fields().forEach((field, index) => (field.value = values[index]));
  showDestinations();
}

async function showDestinations() {
  const models = form.elements.models.value;
  const asked = new URLSearchParams({ models, agent: form.dataset.agent });
  const response = await fetch(`${base}/lab/destinations?${asked}`).catch(() => null);
  const html = response?.ok ? await response.text() : "";
  if (models === form.elements.models.value) destinations.replaceChildren(...parsed(html));
}

function onceTypingPauses(element, act) {
  let timer;
  element.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(act, PAUSE_MILLISECONDS);
  });
}

if (history.state?.editors !== undefined) restoreDraft(history.state);
form.addEventListener("change", keepDraft);
onceTypingPauses(form, keepDraft);
onceTypingPauses(form.elements.models, showDestinations);
form.elements.models.addEventListener("input", () => destinations.replaceChildren());

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (run.ariaDisabled) return;
  run.ariaDisabled = "true";
  keepDraft();
  const order = {
    messages: [...list.children].map(messageOf),
    options: form.elements.options.value,
    models: form.elements.models.value,
    times: form.elements.times.valueAsNumber,
    call: form.dataset.call,
    experiment: form.dataset.experiment,
  };
  const response = await post(`${base}/lab/runs`, JSON.stringify(order));
  if (response) location.assign(`${base}/lab/${(await response.json()).experiment}`);
  else run.ariaDisabled = null;
});

addEventListener("pageshow", () => (run.ariaDisabled = null));

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

file.addEventListener("change", async () => {
  const response = await post(`${base}/lab/messages`, file.files[0]);
  file.value = "";
  if (!response) return;
  list.replaceChildren(...parsed(await response.text()));
  keepDraft();
});

document.addEventListener("click", ({ target }) => {
  if (target.id === "load") file.click();
  if (target.id === "stop") post(`${location.pathname}/stop`);
  if (target.id === "add") {
    list.append(document.querySelector("#blank").content.cloneNode(true));
    list.lastElementChild.querySelector("textarea").focus();
    keepDraft();
  }
  if (target.matches("[data-remove]")) {
    const editor = target.closest(".editor");
    (editor.nextElementSibling?.querySelector("select") ?? document.querySelector("#add")).focus();
    editor.remove();
    keepDraft();
  }
});
