// Sending an image back with a comment.

import { byId } from '../dom.js';
import { canReview, review } from '../state/statuses.js';

export function askWhySentBack() {
  if (!canReview()) return;
  const [form, comment] = [
    byId('send-back-form', HTMLFormElement),
    byId('comment', HTMLInputElement),
  ];
  form.reset();
  form.onsubmit = () => void review(comment.value.trim());
  byId('send-back-dialog', HTMLDialogElement).showModal();
}
