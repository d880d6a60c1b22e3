// Gives a copied document what its HTML cannot hold, and marks the element. The picker left the attributes.
() => {
  const all = root => [...root.querySelectorAll("*")].flatMap(each => [each, ...(each.shadowRoot ? all(each.shadowRoot) : [])]);
  const having = name => all(document).filter(each => each.hasAttribute(`data-pilot-${name}`));
  for (const dialog of having("modal")) {
    dialog.removeAttribute("open");
    dialog.showModal?.();
  }
  for (const each of having("popover")) if (each.popover) each.showPopover();
  for (const each of having("scroll")) {
    const [left, top] = each.getAttribute("data-pilot-scroll").split(" ").map(Number);
    each.scrollTo({ left, top, behavior: "instant" });
  }
  for (const picked of having("picked").slice(0, 1)) {
    const box = picked.getBoundingClientRect();
    const mark = document.createElement("div");
    mark.popover = "manual";
    mark.style.cssText = `all: initial; position: fixed; left: ${box.left - 4}px; top: ${box.top - 4}px;
      width: ${box.width + 2}px; height: ${box.height + 2}px; border: 3px solid #e6007e; border-radius: 4px;
      box-shadow: 0 0 0 2px white`;
    document.documentElement.append(mark);
    mark.showPopover();
  }
}
