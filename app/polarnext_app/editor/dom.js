// Small helpers for building the page. Text always goes in as text, never as markup.

/**
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [_kind] Only for the type checker.
 */
export const byId = (id, _kind) => /** @type {Kind} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} icon
 * @param {string} label
 * @param {() => void} onclick
 */
export const iconButton = (icon, label, onclick) =>
  element('button', {
    type: 'button',
    className: `icon ${icon}`,
    title: label,
    ariaLabel: label,
    onclick,
  });

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) =>
  `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;

/**
 * Keeps the chosen value if it is still among them.
 * @param {HTMLSelectElement} select
 * @param {string[][]} choices Pairs of value and text.
 */
export function fillChoices(select, choices) {
  const chosen = select.value;
  select.replaceChildren(
    ...choices.map(([value, text]) => new Option(text, value, false, value === chosen)),
  );
}
