// Runs axe-core, which is already in the page, and puts its serious findings into a line each.

// A phone's layout brings controls of its own, such as a menu button, and may hide the labels of others.
const PHONE_RULES = ["button-name", "link-name"];
// Further rows repeat the first ones, and take most of the time.
const REPEATS = [["tbody > tr:nth-child(n+5)"], ["li:nth-child(n+12)"], ["option:nth-child(n+3)"]];

const isSerious = (finding) => ["serious", "critical"].includes(finding.impact);

function describe(rule, node) {
  const data = node.any.find((check) => check.data?.contrastRatio)?.data;
  if (rule.id === "color-contrast" && data) {
    // One change to a colour mends every element that has it.
    const colours = `${data.fgColor} on ${data.bgColor}`;
    const ratio = `a contrast of ${data.contrastRatio}:1, and needs ${data.expectedContrastRatio}`;
    return { key: `${rule.id} ${colours}`, text: `${nameOf(node.element)} is ${colours}, ${ratio}` };
  }
  const detail = /^aria-|^link-in-text/.test(rule.id) && [...node.any, ...node.all, ...node.none][0]?.message;
  return {
    key: `${rule.id} ${kindOf(node.element, { withId: false })}`,
    text: `${nameOf(node.element)}: ${brief(detail || rule.help, 170)} (${rule.id})`,
  };
}

async function violations(width) {
  const { axe } = window;
  const isOn = (rule) => rule.enabled !== false && !rule.tags.some((tag) => /experimental|deprecated/.test(tag));
  const applies = (rule) => isOn(rule) && isSerious(rule) && document.querySelector(rule.selector);
  const serious = axe._audit.rules.filter(applies).map((rule) => rule.id);
  const results = await axe.run(
    { exclude: REPEATS },
    {
      runOnly: width === "phone" ? PHONE_RULES : serious,
      resultTypes: ["violations"],
      elementRef: true,
      selectors: false,
      iframes: false,
      preload: false,
    },
  );
  return results.violations.flatMap((rule) =>
    rule.nodes.filter((node) => isSerious(node) && node.element).map((node) => describe(rule, node)),
  );
}
