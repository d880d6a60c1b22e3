// Brings a page to rest, so that it can be measured and pictured.

const nextFrame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

function parsed() {
  if (document.readyState !== "loading") return null;
  return new Promise((done) => document.addEventListener("readystatechange", () => done(null)));
}

// Waits while scripts redraw the page, though not for one that never stops, and skips to the end of animations.
async function rest() {
  let hasChanged = false;
  const observer = new MutationObserver(() => (hasChanged = true));
  observer.observe(document, { subtree: true, childList: true, attributes: true });
  for (let frames = 0, quiet = 0; quiet < 2 && frames < 12; frames++) {
    hasChanged = false;
    await nextFrame();
    quiet = hasChanged ? 0 : quiet + 1;
  }
  observer.disconnect();
  for (const animation of document.getAnimations()) {
    if (animation.playbackRate && Number.isFinite(animation.effect?.getComputedTiming().endTime)) animation.finish();
  }
}

// Scrolls through the page, since some content appears only then, and says how much a pane that scrolls in the
// page's stead is holding back.
async function unroll(tallest) {
  const height = Math.min(document.documentElement.scrollHeight, tallest);
  for (let top = innerHeight; top < height; top += innerHeight) {
    scrollTo({ top, behavior: "instant" });
    await nextFrame();
  }
  scrollTo({ top: 0, left: 0, behavior: "instant" });
  if (height > innerHeight) await rest();
  const isPane = (each) => each.clientHeight > innerHeight / 2 && each.clientWidth > innerWidth / 2;
  const panes = all("body, body *").filter((each) => isPane(each) && /auto|scroll/.test(styleOf(each).overflowY));
  const heldBack = height > innerHeight ? [] : panes.map((pane) => pane.scrollHeight - pane.clientHeight);
  return { screen: [innerWidth, innerHeight], scrolledInside: Math.max(0, ...heldBack) };
}
