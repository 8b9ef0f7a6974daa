// The parts of tables that keep their figures in view whatever the names.
import { h, list, table } from './dom.js';
import { named, percent, sentence } from './units.js';

// label is a name that may be long, or run from right to left.
export const label = (name) => name && h('span.label', named(name));

export const bearInMind = (warnings) => warnings.length > 0 && [h('h3', 'Bear in mind'), list(warnings.map(sentence))];

export const peak = (value) => (value > 1 ? h('span.bad', percent(value)) : percent(value));

export function failureName({ kind, name }) {
  if (kind === 'none') return 'nothing';
  return `${kind === 'member' ? 'a member of' : kind} ${named(name)}`;
}

// stacked is a table whose rows become blocks on a phone. It leaves out the columns that no row fills.
export function stacked(headings, rows) {
  const used = (_, i) => rows.some((row) => row[i]);
  const element = table(headings.filter(used), rows.map((row) => headings.map((_, i) => row[i]).filter(used)));
  const titles = [...element.querySelectorAll('th')].map((heading) => heading.textContent);
  for (const cell of element.querySelectorAll('td')) cell.dataset.title = titles[cell.cellIndex];
  element.classList.add('stacked');
  return element;
}
