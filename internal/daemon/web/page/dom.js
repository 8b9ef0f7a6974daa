// Elements are built only from nodes and text, never from markup, so a name can never become code.
import { bare, notListed } from './units.js';

export const $ = (id) => document.getElementById(id);

// h('button.name', {onclick}, 'text'). Children that are false or missing are left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith('on')) element[name] = value;
      else if (name === 'style') Object.assign(element.style, value);
      else if (value !== false && value != null) element.setAttribute(name, value);
    }
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function keepUnfolded(old, next) {
  const keyOf = (summary) => summary.dataset.key ?? summary.textContent;
  const opened = [...old.querySelectorAll('details[open] > summary')].map(keyOf);
  for (const summary of next.querySelectorAll('details > summary')) summary.parentElement.open ||= opened.includes(keyOf(summary));
}

// A control that is replaced between the press and the release gets no click, so its container waits until then.
const longestPress = 2000;
const postponed = new Map();
let pressed, releasing;

function releaseAfter(milliseconds) {
  clearTimeout(releasing);
  releasing = setTimeout(() => {
    pressed = undefined;
    postponed.forEach((children, container) => fill(container, children));
  }, milliseconds);
}

addEventListener('pointerdown', ({ target }) => {
  pressed = target.closest('button, a, summary');
  releaseAfter(longestPress);
});
for (const type of ['pointerup', 'pointercancel']) addEventListener(type, () => releaseAfter(0));

// fill replaces what a container holds, unless that is the same. The keyboard's place is kept, and what was unfolded.
export function fill(container, ...children) {
  if (pressed && container.contains(pressed)) {
    postponed.set(container, children);
    return;
  }
  postponed.delete(container);
  const next = container.cloneNode();
  next.append(...present(children));
  keepUnfolded(container, next);
  if (next.isEqualNode(container)) return;
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  const scrolled = [...container.querySelectorAll('.scroll')].map((box) => box.scrollLeft);
  container.replaceChildren(...next.childNodes);
  container.querySelectorAll('.scroll').forEach((box, i) => { box.scrollLeft = scrolled[i] ?? 0; });
  if (key) {
    const same = [...container.querySelectorAll('[data-key]')].find((element) => element.dataset.key === key);
    (same ?? container).focus({ preventScroll: true });
  }
}

// The key tells a button from others with the same text, since fill keeps those that look alike.
export const button = (text, onclick, kind = '', key = text) =>
  h(`button${kind && '.' + kind}`, { type: 'button', 'data-key': key, onclick }, text);

// tab is one of some buttons of which one is open.
export const tab = (text, open, onclick, key = text) =>
  h('button', { type: 'button', 'data-key': `tab ${key}`, 'aria-pressed': String(open), onclick }, text);

// A heading that ends in # is for numbers.
export function table(headings, rows) {
  const kind = (i) => (headings[i].endsWith('#') ? '.number' : '');
  return h('div.scroll', h('table',
    h('thead', h('tr', headings.map((text, i) => h('th' + kind(i), { scope: 'col' }, text.replace(/#$/, ''))))),
    h('tbody', rows.map((row) => h('tr', row.map((cell, i) => h('td' + kind(i), [cell])))))));
}

export const facts = (pairs) => h('dl.facts', pairs.filter(Boolean).map(([name, value]) => [h('dt', name), h('dd', [value])]));

export const list = (texts) => texts.length > 0 && h('ul', texts.map((text) => h('li', text)));

// details keeps a program's own words out of the way until someone asks for them.
export const details = (text, summary = 'Details', key = summary) =>
  h('details', h('summary', { 'data-key': key }, summary), h('p.technical', text));

export const leftOut = (shown, all) => all > shown && h('p.quiet', notListed(all - shown));

// suggest offers the first few names that hold what has been typed, since a list of thousands stalls a browser.
export function suggest(input, names) {
  const offer = () => {
    const typed = bare(input.value).toLowerCase();
    fill(input.list, names().filter((name) => name.toLowerCase().includes(typed)).slice(0, 100).map((value) => h('option', { value })));
  };
  input.addEventListener('input', offer);
  input.addEventListener('focus', offer);
}

// ask shows a dialog, and says whether its user went ahead.
export function ask(dialog) {
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener('close', () => resolve(dialog.returnValue === 'go'), { once: true }));
}
