// The value that a field has once a person has entered this text, or null where only typing it can tell.
(field, text) => {
  const picked = ["number", "range", "color", "date", "time", "datetime-local", "month", "week"];
  if (!field.matches("input") || !picked.includes(field.type)) return text;
  text = text.trim();
  if (field.type === "color") {
    if (!CSS.supports("color", text)) return field.value;
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.fillStyle = text;
    canvas.fillRect(0, 0, 1, 1);
    const parts = [...canvas.getImageData(0, 0, 1, 1).data].slice(0, 3);
    return "#" + parts.map(part => part.toString(16).padStart(2, "0")).join("");
  }
  if (field.type === "range" && Number.isNaN(parseFloat(text))) return field.value;
  // Dates and times are read as in the United States, whatever this machine's language is.
  const two = number => String(number).padStart(2, "0");
  if (field.type !== "number") {
    text = text.replace(/^(\d\d?)\/(\d\d?)\/(\d{4}),?/, (_, month, day, year) => `${year}-${two(month)}-${two(day)}`);
    text = text.replace(/(\d\d?)((?::\d\d)+) ?(?:([ap])m)?$/i, (_, hour, rest, half) => {
      return two(half ? (hour % 12) + (/p/i.test(half) ? 12 : 0) : hour) + rest;
    });
  }
  const probe = field.cloneNode();
  probe.value = field.type === "range" ? parseFloat(text) : text;
  const isImpossibleDate = field.type !== "number" && /^\d{4}-/.test(text);
  return probe.value || (isImpossibleDate ? "" : null);
}
