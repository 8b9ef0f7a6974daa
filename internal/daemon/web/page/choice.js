// What is chosen on the map lives in the address: a link, a node, a risk, a pair of nodes with a class, or a text to find.
import { address, go, lastAt } from './address.js';
import { button } from './dom.js';
import { labelsOf } from './names.js';
import { state } from './state.js';
import { arrow, named } from './units.js';

// These say how the map is looked at, and outlast a choice.
const lasting = ['show', 'detours', 'detour_class', 'at'];

const isGiven = (value) => value != null && value !== '';

// chosen returns the fields of the view that is open.
export const chosen = () => Object.fromEntries(address().query);

// withFields is the open view's query with some fields changed. One with no value is dropped.
export function withFields(fields) {
  const { query } = address();
  for (const [key, value] of Object.entries(fields)) {
    if (isGiven(value)) query.set(key, value);
    else query.delete(key);
  }
  return query;
}

export const change = (fields) => go(address().view || 'map', withFields(fields));

// choose opens the map with something chosen, or nothing.
export function choose(fields = {}) {
  const before = new URLSearchParams(lastAt('map').split('?')[1]);
  go('map', [...Object.entries(fields), ...lasting.map((key) => [key, before.get(key)])].filter(([, value]) => isGiven(value)));
}

// shortened stands for a name that is too long for a table. A button then has the whole name as its title.
const shortened = (parts, name, room) => (name.length > room && parts && labelsOf(parts, room).get(name)) || name;

export const shortNode = (name, room = 32) => shortened(state.twin?.nodes, name, room);

function chooser(text, whole, fields) {
  const element = button(text, () => choose(fields), 'name', JSON.stringify(fields));
  if (text !== whole) element.title = whole;
  return element;
}

export const linkButton = (link) => chooser(named(shortened(state.twin?.links, link, 48)), named(link), { link });
export const nodeButton = (node) => chooser(named(shortNode(node)), named(node), { node });
export const riskButton = (risk) => chooser(named(risk), named(risk), { risk });

export const pairButton = ({ from, to, class: name }) =>
  chooser(arrow([from, to].map((node) => shortNode(node))), arrow([from, to]), { from, to, class: name });
