// What every form does: it keeps typed text, takes files, and is sent as JSON.

import { isReachable } from "./follow.js";

const { base, app = "" } = document.body.dataset;
export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export async function post(address, body) {
  const lost = new Error("Pilot is not reachable. Start `pilot ui` again; what you typed is kept.");
  if (!(await isReachable())) throw lost;
  const sent = body instanceof Blob ? body : JSON.stringify(body, (name, value) => (["text", "words"].includes(name) ? withUploads(value) : value));
  const response = await fetch(address, { method: "POST", body: sent }).catch(() => Promise.reject(lost));
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

let toastTimer;
export function tell(text) {
  one("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (one("#toast").textContent = ""), 8000);
}

// Runs `send` unless the form is being sent already, and shows a refusal in it.
export async function submit(form, send) {
  if (form.ariaBusy) return;
  const error = one(".error", form);
  form.ariaBusy = "true";
  error?.replaceChildren();
  try {
    await send();
  } catch (refusal) {
    if (error?.isConnected) error.textContent = refusal.message;
    else tell(refusal.message);
  } finally {
    form.ariaBusy = null;
  }
}

export const filledIn = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));

// Typed text

const keyOf = (name) => `draft:${name === "description" ? "" : app.split("/").pop()}:${name}`;
export const draft = (name) => localStorage.getItem(keyOf(name));
export const draftNames = () => Object.keys(localStorage).filter((key) => key.startsWith(keyOf(""))).map((key) => key.slice(keyOf("").length));
export const forget = (name) => localStorage.removeItem(keyOf(name));
export const given = (box) => JSON.parse(box.dataset.given ?? '""');

export function write(box, text) {
  box.value = text;
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

export function restore(within) {
  for (const box of all("[data-draft]", within)) {
    box.value = draft(box.dataset.draft) ?? given(box);
    box.setSelectionRange(...Array(2).fill(box.dataset.given ? 0 : box.value.length));
    fit(box);
  }
}

function fit(box) {
  if (CSS.supports("field-sizing", "content")) return;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
}

document.addEventListener("input", ({ target: box }) => {
  if (!box.dataset.draft) return;
  if (box.value === given(box)) forget(box.dataset.draft);
  else localStorage.setItem(keyOf(box.dataset.draft), box.value);
  fit(box);
});

// Another tab has typed.
addEventListener("storage", ({ key, newValue }) => {
  const box = all("[data-draft]").find((each) => keyOf(each.dataset.draft) === key);
  if (box) box.value = newValue ?? given(box);
});

document.addEventListener("keydown", (event) => {
  const box = event.target;
  if (event.key !== "Enter" || event.isComposing || !box.matches?.("[data-draft], [data-enter-sends]")) return;
  const isPlain = "enterSends" in box.dataset && !event.shiftKey && !event.altKey;
  if (!isPlain && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  if (!event.repeat) box.form.requestSubmit(one("[data-send]", box.form));
});

// Files

const upload = (file) => post(`${base}/uploads?name=${encodeURIComponent(file.name ?? "")}`, file);

// A box shows an upload by a short name, and the path is put in when the text is sent.
const withUploads = (text) => text.replace(/@\S*[^\s.,;:!?)]/g, (name) => localStorage.getItem(`upload:${name}`) ?? name);

function shortened(mention) {
  const [, hash, stem, ending] = mention.match(/([0-9a-f]{4})[0-9a-f]*\/([^/]*?)(\.\w+)?"?$/);
  const name = `@${stem}-${hash}${ending ?? ""}`;
  localStorage.setItem(`upload:${name}`, mention);
  return name;
}

function attach(box, files) {
  return submit(box.form, async () => {
    for (const file of files) {
      const mention = shortened(await upload(file));
      write(box, `${box.value}${/(^|\s)$/.test(box.value) ? "" : " "}${mention} `);
    }
    box.focus();
  });
}

const boxNear = (target) => {
  const boxes = all("[data-takes-files]").filter((each) => each.checkVisibility());
  return boxes.find((each) => each.form.contains(target)) ?? boxes[0];
};

document.addEventListener("paste", (event) => {
  const files = [...event.clipboardData.files];
  // A spreadsheet puts a picture of the cells beside their text.
  if (!files.length || event.clipboardData.types.includes("text/rtf") || !event.target.matches("[data-takes-files]")) return;
  event.preventDefault();
  attach(event.target, files);
});

document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());

document.addEventListener("drop", (event) => {
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  event.preventDefault();
  const box = boxNear(event.target);
  if (box) attach(box, files);
  else tell("This question takes no files.");
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-attach]")) return;
  const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  picker.onchange = () => attach(boxNear(target), [...picker.files]);
  picker.click();
});
