// Runs after fakes.js, before the app's own code in Node.

const { appendFileSync, readFileSync, statSync } = require("fs");
const { PILOT_FAKE_SEED: seed, PILOT_FAKE_CLOCK: hasClock } = process.env;

if (seed) {
  // The example's processes are counted, so that none repeats the random numbers of another.
  seedRandom(() => {
    appendFileSync(`${__dirname}/starts`, ".");
    return `${seed}/${statSync(`${__dirname}/starts`).size}`;
  });
}

if (hasClock) {
  moveClock(() => Number(readFileSync(`${__dirname}/offset`, "utf8")));

  // A browser measures a cookie's expiry against this header, which Node would take from the real clock.
  const responses = require("http").ServerResponse.prototype;
  const realWriteHead = responses.writeHead;
  responses.writeHead = function (...given) {
    if (this.sendDate && !this.headersSent && !this.hasHeader("Date")) this.setHeader("Date", new Date().toUTCString());
    return realWriteHead.apply(this, given);
  };
}
