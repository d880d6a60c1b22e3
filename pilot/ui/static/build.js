// The build's page. The server draws its parts; this puts them in place, and sends what the user does.

import { follow } from "./follow.js";
import { all, draft, draftNames, filledIn, forget, given, one, post, restore, submit, tell, write } from "./forms.js";
import { mount } from "./review.js";

const base = document.body.dataset.app;
const composer = one("#composer");
const message = one("textarea", composer);
const drawn = new Map();
const answeredHere = new Set();
let now = { question: null, review: null };
let unmount;
let isGoingThroughHunks = false;

const app = Object.assign(new EventTarget(), {
  base,
  question: null,
  tell,
  say: (text) => post(`${base}/say`, { text }),
  answer: (text, question = app.question?.id ?? "") => app.answerAt(`${base}/answer`, { question, text }, question),
  async answerAt(address, body, question = app.question?.id) {
    answeredHere.add(question);
    try {
      await post(address, body);
    } catch (refusal) {
      answeredHere.delete(question);
      throw refusal;
    }
  },
});

const isAside = (question) => Boolean(question?.id.startsWith("aside."));
const addToMessage = (words) => write(message, [message.value, words].filter(Boolean).join("\n\n"));

// Drawing

// Keeps what the reader had unfolded.
function draw(name, html) {
  if (drawn.get(name) === html) return;
  drawn.set(name, html);
  const part = document.getElementById(name);
  const unfolded = all("details[open] > summary", part).map((each) => each.textContent);
  const focused = part.contains(document.activeElement) && document.activeElement.textContent;
  part.innerHTML = html;
  for (const each of all("summary", part)) each.parentElement.open ||= unfolded.includes(each.textContent);
  if (name !== "question") all("summary, a, button", part).find((each) => each.textContent === focused)?.focus({ preventScroll: true });
}

function arrangeStory(names) {
  const story = one("#story");
  for (const each of [...story.children].filter(({ id }) => !names.includes(id))) {
    each.remove();
    drawn.delete(each.id);
  }
  names.forEach((id, place) => {
    if (story.children[place]?.id === id) return;
    story.insertBefore(Object.assign(document.createElement("div"), { id }), story.children[place] ?? null);
  });
}

function showComposer() {
  const isInUse = message.value !== "" || document.activeElement === message;
  composer.hidden = !now.isOnRecord || (Boolean(now.question) && !isInUse);
  composer.elements.kind.hidden = now.isUnfinished;
  message.placeholder = !now.isUnfinished ? "What next?" : now.phase === "paused" ? "Say something, and go on…" : "Tell Pilot something while it works…";
}

// Words that were meant for a question that is gone become a message, which the user can still send.
function rescueWords() {
  if (isAside(now.question)) return "";
  const orphans = draftNames().filter((name) => name !== "message" && name !== now.question?.id);
  for (const name of orphans) {
    const words = draft(name);
    forget(name);
    addToMessage(words);
  }
  return orphans.length ? " What you had typed is in the message box." : "";
}

function changeQuestion(earlier) {
  const rescued = rescueWords();
  const isOvertaken = earlier && !answeredHere.has(earlier.id) && !isAside(now.question);
  if (isOvertaken) tell(`That question was answered elsewhere.${rescued}`);
  if (earlier) isGoingThroughHunks = Boolean(now.review) && answeredHere.has(earlier.id);
  app.question = now.question;
  app.dispatchEvent(new Event("question"));
  one("#spoken").textContent = now.question?.text ?? "";
  // Never a button: a key that was meant for something else must not answer.
  const isTyping = document.activeElement.matches("textarea, input, iframe") && document.activeElement.value !== "";
  if (!now.question || isTyping || one("#review").contains(document.activeElement)) return;
  // A hunk's keys answer at once, and the first hunk lies out of sight below the diff.
  if (now.question.kind === "hunks" && !isGoingThroughHunks) return;
  const isForWords = ["text", "secret"].includes(now.question.kind);
  one(isForWords ? "#question [name=text]" : "#asked").focus({ preventScroll: true });
}

function changeReview() {
  Promise.resolve(unmount).then((cleanUp) => cleanUp?.());
  const pane = document.createElement("div");
  one("#review").replaceChildren(pane);
  one("#review").hidden = !now.review;
  unmount = now.review ? mount(pane, app) : null;
}

// What is asked about is read from its beginning.
function scrollToNews() {
  const sheet = now.question && !isAside(now.question) && all("#story > :last-child .sheet").at(-1);
  scrollTo(0, document.documentElement.scrollHeight);
  if (sheet && sheet.getBoundingClientRect().top < 80) sheet.scrollIntoView();
}

function revealQuestion() {
  const { top, bottom } = one("#question").getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) one("#question").scrollIntoView({ block: "end" });
}

function show(fresh) {
  const earlier = now;
  const isFollowing = innerHeight + scrollY > document.documentElement.scrollHeight - 120;
  const isNewQuestion = fresh.question?.id !== earlier.question?.id;
  now = fresh;
  arrangeStory(now.story);
  const form = one("#question form");
  for (const [name, html] of Object.entries(now.parts)) draw(name, html);
  if (one("#question form") !== form) restore(one("#question"));
  one("#name").textContent = now.name;
  one("#earlier").hidden = !now.isCut;
  document.title = `${now.question ? "● " : ""}${now.name} · Pilot`;
  if (now.isOnRecord && sessionStorage.getItem("described") === `${base}/`) {
    sessionStorage.removeItem("described");
    forget("description");
  }
  if (isNewQuestion || !earlier.story) changeQuestion(earlier.question);
  if (now.review !== earlier.review) changeReview();
  showComposer();
  const isSameReview = now.review && now.review === earlier.review;
  const hasMovedOn = answeredHere.has(earlier.question?.id) && isNewQuestion;
  if (isSameReview && isNewQuestion && now.question) revealQuestion();
  if (!isSameReview && (hasMovedOn || (isFollowing && (isNewQuestion || !now.question)))) scrollToNews();
}

// Acting

async function answer(form, button) {
  const { question, text: box } = form.elements;
  const isChoice = button?.name === "choice";
  let text = isChoice ? button.value : box?.value;
  if (form.dataset.kind === "many") text = new FormData(form).getAll("ticked").join(",") || "none";
  else if (button && "unchanged" in button.dataset) text = given(box);
  else if (!isChoice && !box.dataset.given && !text.trim()) return box.focus();
  // Forgotten first, or another tab would take the words for unsent.
  const typed = draft(question.value);
  forget(question.value);
  try {
    await ((!isChoice && form.matches(".verdict") && app.sendWithMarks?.(text)) || app.answer(text, question.value));
    if (typed && isChoice && !box.dataset.given) addToMessage(typed);
  } catch (refusal) {
    if (typed && box.isConnected) write(box, typed);
    else if (typed) addToMessage(typed);
    throw refusal;
  } finally {
    showComposer();
  }
}

async function sendMessage() {
  const text = message.value;
  await (now.isUnfinished ? app.say(text) : post("begin", { kind: composer.elements.kind.value, text }));
  write(message, message.value.startsWith(text) ? message.value.slice(text.length) : message.value);
  if (now.question) message.blur();
  showComposer();
  scrollToNews();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "post" || form.closest("#review")) return;
  event.preventDefault();
  const action = form.getAttribute("action");
  submit(form, () => (form === composer ? sendMessage() : action === "answer" ? answer(form, event.submitter) : post(action, filledIn(form))));
});

// The second half of a double click would land on the next question.
one("#question").addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());

one("#question").addEventListener("keydown", (event) => {
  if (event.target.matches("textarea, input") || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const button = all("#question [aria-keyshortcuts]").find((each) => each.value === event.key);
  if (!button) return;
  event.stopPropagation();
  button.click();
});

// The review's panes take the room that the question leaves.
new ResizeObserver(() => document.documentElement.style.setProperty("--dock", `${one("#dock").offsetHeight}px`)).observe(one("#dock"));

restore(composer);
follow(`${base}/events`, show, (isDown) => {
  one("#offline").hidden = !isDown;
  one("#status").hidden = isDown;
});
