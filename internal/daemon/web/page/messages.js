// What the page says of an order, and how it shortens a program's own words.
import { $, button, details, h } from './dom.js';
import { sentence } from './units.js';

const longestReason = 240;

const messages = new Map();

// tell shows a message where it cannot be off screen. Each slot holds one, so that a pause's does not hide an approval's.
export function tell(kind, content, slot = 'general') {
  const dismiss = () => {
    message.remove();
    if (messages.get(slot) === message) messages.delete(slot);
  };
  const message = h(`div.${kind}`, h('div', typeof content === 'string' ? h('p', content) : content), button('Dismiss', dismiss));
  messages.get(slot)?.remove();
  messages.set(slot, message);
  $('outcome').append(message);
  return dismiss;
}

export const forget = (slot) => messages.get(slot)?.remove();

// Where the words of gRPC or of the network stack begin, as in: Unavailable: "connection error...
const technical = /(: )?(\b[A-Z][A-Za-z]+: "|rpc error|dial tcp)/;

// brief shows the plain start of a reason, and the whole of it on request.
export function brief(text) {
  if (!text) return null;
  const plain = text.split(technical)[0];
  if (plain === text && text.length <= longestReason) return h('p', sentence(text));
  return [h('p', plain.length > longestReason ? `${plain.slice(0, longestReason)}…` : sentence(plain)), details(text)];
}
