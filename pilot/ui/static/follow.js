// Keeps a tab in step with the server, through restarts.

const RETRY_MILLISECONDS = 700;
const HIDDEN_MILLISECONDS = 3000;
const token = document.body.dataset.base.slice(1);
const bytes = (text) => new TextEncoder().encode(text);
let line = "unknown";

function pause(milliseconds) {
  return new Promise((resolve) => {
    const wake = () => (clearTimeout(timer), document.removeEventListener("visibilitychange", wake), resolve());
    const timer = setTimeout(wake, milliseconds);
    document.addEventListener("visibilitychange", wake);
  });
}

// Any program can take the port of a server that has ended, and must not be sent the token.
async function isPilotThere() {
  const path = `/proof/${crypto.randomUUID()}`;
  const key = await crypto.subtle.importKey("raw", bytes(token), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signed = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(path)));
  const offered = await fetch(path, { referrerPolicy: "no-referrer" }).then((reply) => reply.text(), () => "");
  return offered === [...signed].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

// Only an open stream shows that the server is still the same one. The first page and a hidden tab have none.
export const isReachable = async () => line === "open" || (line !== "lost" && isPilotThere());

// A browser has six connections for a server, so a hidden tab only takes a look now and then.
function listen(address, show) {
  return new Promise((resolve) => {
    const source = new EventSource(document.hidden ? `${address}?once` : address);
    const end = (isLost) => (source.close(), document.removeEventListener("visibilitychange", leave), resolve(isLost));
    const leave = () => end(false);
    document.addEventListener("visibilitychange", leave);
    source.onerror = () => end(true);
    source.onmessage = ({ data }) => {
      line = "open";
      show(JSON.parse(data));
      if (document.hidden) leave();
    };
  });
}

export async function follow(address, show, showLine) {
  for (let isThere = true; ; isThere = await isPilotThere()) {
    line = isThere ? "unknown" : "lost";
    showLine(!isThere);
    const isLost = !isThere || (await listen(address, show));
    line = isLost ? "lost" : "unknown";
    if (isLost || document.hidden) await pause(document.hidden ? HIDDEN_MILLISECONDS : RETRY_MILLISECONDS);
  }
}
