// One decision in words.
import { bearInMind } from './cells.js';
import { changeTable, way } from './changes.js';
import { h, leftOut, list } from './dom.js';
import { figureTable } from './figures.js';
import { brief } from './messages.js';
import { rolledBackBy, stage, steps } from './progress.js';
import { count, forClass, named, sentence } from './units.js';

const listedLoops = 5;

const decisionLink = (id) => h('a', { href: `#plans?id=${id}` }, `decision ${id}`);

export function account(d, buttons) {
  // The steps name the operator already.
  const reason = !(d.order && d.reason?.endsWith(' asked for it')) && d.reason;
  const note = d.outcome !== 'rejected' && !rolledBackBy(d) && d.note;
  return [
    h('div.row.spread', h('h2', `Decision ${d.id} (${d.kind}): ${stage(d)}`), h('div.row', buttons)),
    reason && h('p', sentence(reason)),
    d.of && h('p', 'It concerns ', decisionLink(d.of), '.'),
    d.guard && h('p.bad', `The guard “${d.guard}” ${d.outcome === 'refused' ? 'refused' : 'would refuse'} it.`),
    brief(note),
    steps(d),
    figureTable([
      ['Forecast before', d.before], ['Forecast after', d.after],
      ['Measured before', d.measured_before], ['Measured after', d.measured_after],
    ]),
  ];
}

const loops = ({ exposures = [] }) => exposures.length > 0 && [
  h('h3', `${count(exposures.length, 'single failure')} would make traffic loop until the controller repairs it`),
  list(exposures.slice(0, listedLoops).map(({ link, node, risk, destinations }) =>
    `${risk ? 'Risk ' : ''}${node ? 'Node ' : ''}${named(link ?? risk ?? node)}, for traffic to ${destinations.map(named).join(', ')}`)),
  leftOut(listedLoops, exposures.length),
];

const setting = ({ next_hops: hops, paths, weights }) =>
  weights?.join(' : ') ?? paths?.map((path) => `${way(path)} × ${path.weight}`).join(' + ') ??
  hops?.map(({ link, weight }) => (hops.length > 1 ? `${named(link)} × ${weight}` : named(link))).join(' + ') ?? 'the baseline';

const place = ({ node, destination, class: name, link }) =>
  (link ? `Queue weights on ${named(link)}` : `At ${named(node)}, to ${named(destination)}${forClass(name)}`);

const undoing = ({ undo, undoCount }) => undo && h('details',
  h('summary', `A rollback would make ${count(undoCount, 'change')}`),
  list(undo.map((edit) => `${place(edit)}: from ${setting(edit.from)} back to ${setting(edit.to)}`)),
  leftOut(undo.length, undoCount));

// particulars go under the pictures.
export const particulars = (d) => [bearInMind(d.warnings ?? []), loops(d), undoing(d), changeTable(d.changes, d.count)];
