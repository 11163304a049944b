// Short messages over the canvas.

import { byId, element, iconButton } from '../dom.js';

const SHOWN_MILLISECONDS = 6000;
const MOST_SHOWN = 3;

/**
 * Errors, links and accounts of what was skipped stay until they are closed.
 * @param {string[]} lines
 * @param {{failed?: boolean, link?: string, busy?: boolean, brief?: boolean}} options
 */
export function notify(lines, { failed, link, busy, brief = lines.length === 1 } = {}) {
  const text = element('div', {}, ...lines.map((line) => element('p', {}, line)));
  if (link) text.append(element('a', { href: link, target: '_blank' }, 'Open FiftyOne'));
  const notice = element('div', { className: 'notice' }, text);
  notice.append(iconButton('remove', 'Close', () => notice.remove()));
  notice.classList.toggle('failed', Boolean(failed));
  notice.classList.toggle('busy', Boolean(busy));

  const notices = byId('notices');
  for (const old of [...notices.children]) if (old.textContent === notice.textContent) old.remove();
  notices.append(notice);
  while (notices.children.length > MOST_SHOWN) notices.firstElementChild?.remove();
  if (brief && !failed && !link && !busy) setTimeout(() => notice.remove(), SHOWN_MILLISECONDS);
  return notice;
}

/** @param {unknown} error */
export function complain(error) {
  notify([error instanceof Error ? error.message : String(error)], { failed: true });
}
