// The lab's editor. The server does all the checking.

const base = document.body.dataset.base;
const form = document.querySelector("#order");
const list = document.querySelector("#messages");
const problem = document.querySelector("#problem");
const file = document.querySelector("#file");
const run = document.querySelector("#run");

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

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (run.ariaDisabled) return;
  run.ariaDisabled = "true";
  const order = {
    messages: [...list.children].map(messageOf),
    options: form.elements.options.value,
    models: form.elements.models.value,
    times: form.elements.times.valueAsNumber,
    call: form.dataset.call,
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
  list.replaceChildren(...new DOMParser().parseFromString(await response.text(), "text/html").body.children);
});

document.addEventListener("click", ({ target }) => {
  if (target.id === "load") file.click();
  if (target.id === "stop") post(`${location.pathname}/stop`);
  if (target.id === "add") {
    list.append(document.querySelector("#blank").content.cloneNode(true));
    list.lastElementChild.querySelector("textarea").focus();
  }
  if (target.matches("[data-remove]")) {
    const editor = target.closest(".editor");
    (editor.nextElementSibling?.querySelector("select") ?? document.querySelector("#add")).focus();
    editor.remove();
  }
});
