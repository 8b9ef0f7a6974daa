// What is chosen on the map lives in the address: a link, a node, a risk, a pair of nodes with a class, or a text to find.
import { address, go, lastAt } from './address.js';
import { button } from './dom.js';
import { labelsOf } from './names.js';
import { state } from './state.js';
import { arrow, named } from './units.js';

// These say how the map is looked at, and outlast a choice.
const lasting = ['show', 'detours', 'detour_class', 'at'];

const present = (fields) => Object.entries(fields).filter(([, value]) => value != null && value !== '');

// chosen returns the fields of the view that is open.
export const chosen = () => Object.fromEntries(address().query);

// withFields is the open view's query with some fields changed. One with no value is dropped.
export const withFields = (fields) => present({ ...chosen(), ...fields });

export const change = (fields) => go(address().view || 'map', withFields(fields));

// choose opens the map with something chosen, or nothing.
export function choose(fields = {}) {
  const before = new URLSearchParams(lastAt('map').split('?')[1]);
  go('map', present({ ...fields, ...Object.fromEntries(lasting.map((key) => [key, before.get(key)])) }));
}

// shortened stands for a name that is too long for a table. A button then has the whole name as its title.
const shortened = (parts, name, room) => (name.length > room && parts && labelsOf(parts, room).get(name)) || name;

function chooser(text, whole, fields) {
  const element = button(text, () => choose(fields), 'name', JSON.stringify(fields));
  if (text !== whole) element.title = whole;
  return element;
}

export const linkButton = (link) => chooser(named(shortened(state.twin?.links, link, 48)), named(link), { link });
export const nodeButton = (node) => chooser(named(shortened(state.twin?.nodes, node, 32)), named(node), { node });
export const riskButton = (risk) => chooser(named(risk), named(risk), { risk });

export const pairButton = ({ from, to, class: name }) =>
  chooser(arrow([from, to].map((node) => shortened(state.twin?.nodes, node, 32))), arrow([from, to]), { from, to, class: name });
