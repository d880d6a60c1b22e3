// Builds the review's elements. Strings become text nodes, never markup.

export function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const button = (label, onclick, properties = {}) => el("button", { type: "button", onclick, ...properties }, label);
export const press = (element, isPressed) => element.setAttribute("aria-pressed", isPressed);
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Runs a button's action once at a time, and shows why it failed.
export function sending(trigger, problem, act) {
  return async event => {
    event?.preventDefault();
    if (trigger.ariaDisabled) return;
    trigger.ariaDisabled = "true";
    problem.textContent = "";
    try {
      await act();
    } catch (error) {
      problem.textContent = error.message;
    } finally {
      trigger.ariaDisabled = null;
    }
  };
}
