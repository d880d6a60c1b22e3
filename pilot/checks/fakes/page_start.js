// Runs after fakes.js, before a page's own scripts. Pilot answers the prompt, and later moves the clock by the symbol.

const key = Symbol.for(question);
// A popup starts empty too, but keeps its window when its page arrives, and this script does not run again.
const isEmptyTab = window === top && location.protocol === "about:" && !opener;
if (!isEmptyTab && !window[key]) {
  const given = JSON.parse(prompt(question + (window === top ? "page" : "frame")) || "{}");
  Object.defineProperty(window, key, { value: given });
  if (given.stream) seedRandom(() => given.stream);
  if (typeof given.offset === "number") moveClock(() => given.offset);
}
