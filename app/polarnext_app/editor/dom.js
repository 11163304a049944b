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
  element('button', { className: `icon ${icon}`, title: label, ariaLabel: label, onclick });

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) =>
  `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;

/**
 * Keeps the rows that are unchanged, so that a click or the focus is not lost to a repaint.
 * Equal markup must therefore mean equal behaviour.
 * @param {HTMLElement} list
 * @param {HTMLElement[]} rows
 */
export function replaceRows(list, rows) {
  const old = [...list.children];
  for (const [index, row] of rows.entries()) {
    if (!old[index]) list.append(row);
    else if (!old[index].isEqualNode(row)) old[index].replaceWith(row);
  }
  for (const spare of old.slice(rows.length)) spare.remove();
}
