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
  const probe = field.cloneNode();
  probe.value = field.type === "range" ? parseFloat(text) : text.replace(/(^|[ T])(\d:\d\d)/, "$10$2");
  const isImpossibleDate = field.type !== "number" && /^\d{4}-/.test(text);
  return probe.value || (isImpossibleDate ? "" : null);
}
