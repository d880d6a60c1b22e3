// Compares a computed style with the wanted one. Gives null if that is not CSS, and otherwise [fits, what is there].
(element, { name, wanted, isPage }) => {
  if (name === "background" && CSS.supports("color", wanted)) name = "background-color";
  if (!CSS.supports(name, wanted)) return null;
  const valueOf = of => of.ownerDocument.defaultView.getComputedStyle(of).getPropertyValue(name).trim();

  // Painting brings every spelling of a colour to the same four numbers.
  function painted(...colours) {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    return [...canvas.getImageData(0, 0, 1, 1).data];
  }

  function computed(value) {
    const probe = document.createElement("div");
    probe.style.cssText = "display: none; border-style: solid; outline-style: solid";
    probe.style.setProperty(name, value, "important");
    document.documentElement.append(probe);
    const result = valueOf(probe);
    probe.remove();
    return result;
  }

  function behind(front) {
    const parent = front.assignedSlot ?? front.parentElement ?? front.parentNode.host;
    return parent ?? front.ownerDocument.defaultView.frameElement;
  }

  // To a person, a wrapper that fills the window is the page.
  function wrapperIn(outer) {
    const fillsWindow = child => {
      const { width, height } = child.getBoundingClientRect();
      const isWide = width >= document.documentElement.clientWidth - 16;
      const isShown = child.checkVisibility({ opacityProperty: true, visibilityProperty: true });
      return isShown && isWide && height >= innerHeight - 16;
    };
    const wrapper = [...(outer.shadowRoot ?? outer).children].find(fillsWindow);
    return wrapper ? wrapperIn(wrapper) : outer;
  }

  if (isPage && name === "background-color") element = wrapperIn(element);
  const [own, expected] = [valueOf(element), computed(wanted)];
  if (![own, expected].every(value => CSS.supports("color", value))) {
    const plain = value => value.toLowerCase().replaceAll('"', "");
    const forms = name === "font-family" ? [own, own.split(",")[0]] : [own];
    return [forms.some(form => [wanted, expected].map(plain).includes(plain(form))), own];
  }

  const isExpected = colour => painted(expected).every((part, index) => Math.abs(part - colour[index]) <= 1);
  if (name !== "background-color") return [isExpected(painted(own)), own];
  const layers = [];
  for (let layer = element; layer; layer = behind(layer)) layers.unshift(valueOf(layer));
  const seen = painted("white", ...layers);
  return [isExpected(painted(own)) || isExpected(seen), `rgb(${seen.slice(0, 3).join(", ")})`];
}
