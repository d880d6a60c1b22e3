// The text that a person sees in these elements. `innerText` would leave out shadow roots and frames.
elements => {
  const leadsElsewhere = element => element.shadowRoot || element.matches("slot, iframe");
  const styleOf = element => element.ownerDocument.defaultView.getComputedStyle(element);

  function childrenOf(element) {
    if (element.matches("iframe")) return [element.contentDocument?.body].filter(Boolean);
    if (element.matches("details:not([open])")) return [...element.querySelectorAll(":scope > summary")];
    const assigned = element.assignedNodes?.() ?? [];
    return assigned.length ? assigned : [...(element.shadowRoot ?? element).childNodes];
  }

  function textOf(element) {
    const { display, visibility } = styleOf(element);
    if (display !== "contents" && !element.checkVisibility()) return "";
    if (element.matches("br")) return "\n";
    if (element.matches("iframe") && visibility !== "visible") return "";
    const isPlain = display !== "contents" && ![element, ...element.querySelectorAll("*")].some(leadsElsewhere);
    const partOf = node => {
      if (node.nodeType === Node.ELEMENT_NODE) return textOf(node);
      return node.nodeType === Node.TEXT_NODE && visibility === "visible" ? node.data.replace(/\s+/g, " ") : "";
    };
    const text = isPlain ? (element.innerText ?? element.textContent) : childrenOf(element).map(partOf).join("");
    return /^(inline|contents)/.test(display) ? text : `\n${text}\n`;
  }

  return elements.map(textOf).join("\n").trim();
}
