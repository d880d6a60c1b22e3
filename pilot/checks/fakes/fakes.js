// What Node and pages share. `crypto` stays as it is.

// `stream` gives the text that decides the numbers. It is called at the first use.
function seedRandom(stream) {
  let state;
  const next = () => {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    return BigInt.asUintN(64, (state ^ (state >> 32n)) * 0xd6e8feb86659fd93n);
  };
  Math.random = function random() {
    if (state === undefined) {
      state = 0n;
      for (const letter of stream()) state = next() ^ BigInt(letter.codePointAt(0));
    }
    return Number(next() >> 11n) / 2 ** 53;
  };
}

// `offset` gives the seconds to add to the real time. It is called at every use, so the clock can be moved.
function moveClock(offset) {
  const RealDate = Date;
  const realNow = Date.now;
  const now = () => realNow() + Math.ceil(offset() * 1000);
  RealDate.now = now;
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    construct: (target, given, kind) => Reflect.construct(target, given.length ? given : [now()], kind),
    apply: () => new RealDate(now()).toString(),
  });

  const formats = Intl.DateTimeFormat.prototype;
  const realFormat = Object.getOwnPropertyDescriptor(formats, "format").get;
  const realParts = formats.formatToParts;
  Object.defineProperty(formats, "format", {
    get() {
      const format = realFormat.call(this);
      return (moment = now()) => format(moment);
    },
  });
  formats.formatToParts = function (moment = now()) {
    return realParts.call(this, moment);
  };
}
