// Tells the build again, step by step, beside the latest screenshot.

const GLANCE_MILLISECONDS = 700;
const READING_MILLISECONDS = 2200;
const scenes = [...document.querySelectorAll("#story > div")];
const [play, position, step, screenshot, none] = ["play", "position", "step", "screenshot", "no-screenshot"].map((id) =>
  document.getElementById(id),
);
let timer = null;

function show(count) {
  const scene = scenes[count - 1];
  const image = scenes.slice(0, count).findLast((each) => each.dataset.screenshot)?.dataset.screenshot;
  scenes.forEach((each, place) => (each.hidden = place >= count));
  position.value = count;
  position.ariaValueText = step.textContent = `Step ${scene.dataset.step}`;
  step.href = `history/steps/${scene.dataset.step}`;
  if (image) screenshot.src = `history/screenshots/${image}`;
  screenshot.hidden = !image;
  none.hidden = Boolean(image);
  scene.scrollIntoView({ block: "nearest" });
}

function pause() {
  clearTimeout(timer);
  timer = null;
  play.textContent = "Play";
}

function playFrom(count) {
  show(count);
  if (count === scenes.length) return pause();
  play.textContent = "Pause";
  const isLong = scenes[count - 1].matches("[data-screenshot], :has(.sheet)");
  timer = setTimeout(playFrom, isLong ? READING_MILLISECONDS : GLANCE_MILLISECONDS, count + 1);
}

play.onclick = () => (timer ? pause() : playFrom((position.valueAsNumber % scenes.length) + 1));
position.oninput = () => (pause(), show(position.valueAsNumber));
position.max = scenes.length;
play.disabled = position.disabled = !scenes.length;
if (scenes.length) show(1);
