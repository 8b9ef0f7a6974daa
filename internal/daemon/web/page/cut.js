// A list that is cut says so, and can be made longer. The address says which, as all=KEY.
import { change, chosen } from './choice.js';
import { button, h } from './dom.js';
import { notListed } from './units.js';

const longest = 300;

export const limitOf = (key, usual = 10) => (chosen().all === key ? longest : usual);

// cut is the line under a list.
export function cut(key, total, usual = 10) {
  const left = total - limitOf(key, usual);
  const whole = chosen().all === key;
  const offer = whole ? 'Show fewer' : total > longest ? `Show ${longest}` : `Show all ${total}`;
  return total > usual && h('p.quiet', left > 0 && `${notListed(left)} `,
    button(offer, () => change({ all: whole ? null : key }), 'name', `all ${key}`));
}

// firstOf gives the start of a list, and the line under it.
export const firstOf = (key, items, usual = 15) => [items.slice(0, limitOf(key, usual)), cut(key, items.length, usual)];
