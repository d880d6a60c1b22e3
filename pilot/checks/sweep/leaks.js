// Finds text that a program let slip.

const ALWAYS = /\[object [A-Z]\w+\]|<[\w.]+ object at 0x|<(?:built-in|bound) method /;
const TEMPLATE = /\{\{\s*[a-z_][\w.|\s]*\}\}|\{%\s*\w[^%]*%\}|\$\{[a-z_][\w.]*\}|<%=[^%]*%>/i;
const EXPLAINS_TEMPLATES = /\buse\b|placeholder|variable|template|e\.g\.|such as|example|insert/i;
const VALUE = /(?<![a-zA-Z"'“‘`-])(?:undefined|NaN|Invalid Date)(?![a-zA-Z"'”’`])/;
const PROSE =
  /\b(?:is|are|was|be|an|as|or|not|the|returns?|left) (?:undefined|NaN)|undefined (?:behavio|variable|term)/i;
const LONGEST_LINE_OF_DATA = 80;

function leakIn(text, element) {
  const leak = ALWAYS.exec(text) ?? TEMPLATE.exec(text) ?? VALUE.exec(text);
  if (!leak || ALWAYS.test(text)) return leak?.[0];
  const block = lineage(element).find((each) => !styleOf(each).display.startsWith("inline"));
  const sentence = element.matches("input") ? text : (block?.innerText ?? text);
  if (TEMPLATE.test(text)) return element.matches("input") || EXPLAINS_TEMPLATES.test(sentence) ? null : leak[0];
  return text.trim().length > LONGEST_LINE_OF_DATA || PROSE.test(sentence) ? null : leak[0];
}

function leaks() {
  const texts = shownTexts().map((node) => [node.data, node.parentElement]);
  const fields = all("input:not([type=password], [type=checkbox], [type=radio])").filter(isShown);
  return [...texts, ...fields.map((field) => [field.value, field])].flatMap(([text, element]) => {
    const leak = !element.closest(CODE) && leakIn(text, element);
    if (!leak) return [];
    const around = text.slice(Math.max(0, text.indexOf(leak) - 25));
    const shown = brief(around.replace(/0x[0-9a-f]+/g, "0x…"), 70);
    return { key: `${leak} in ${kindOf(element)}`, text: `${kindOf(element)} shows "${shown}"` };
  });
}
