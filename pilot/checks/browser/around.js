// A selector engine: `around=item` is the row, item or section that holds an element, and `around=parent` its parent.
// Unlike XPath, it finds its way out of a shadow root.
({
  queryAll(element, wanted) {
    const items = `tr, li, article, section, form, fieldset, dialog, details, nav, header, aside, .card, .item,
      [role=row], [role=listitem], [role=group], [role=region], [role=dialog]`;
    const parent = inner => inner.parentElement ?? inner.parentNode.host;
    if (wanted === "parent") return [parent(element)].filter(Boolean);
    for (let inner = element; inner; inner = parent(inner)) {
      if (inner.matches(items)) return [inner];
      // A component that has controls beside the text is an item, whatever its name.
      const root = inner.parentNode;
      const controls = root.host ? [...root.querySelectorAll("button, input, select, a")] : [];
      if (controls.some(control => !control.contains(inner))) return [root.host];
    }
    return [];
  },
  query(element, wanted) {
    return this.queryAll(element, wanted)[0];
  },
})
