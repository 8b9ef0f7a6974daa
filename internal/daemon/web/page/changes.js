// A plan's changes, as both a decision and a what-if show them.
import { failureName, label, stacked } from './cells.js';
import { shortNode } from './choice.js';
import { h, leftOut } from './dom.js';
import { state } from './state.js';
import { arrow, forClass, loss, named, percent, rate, seconds, share } from './units.js';

const listedPrefixes = 4;

const hops = (list = []) => (list.length === 0 ? 'no route' : [
  list.map((hop) => h('div', `${named(hop.link)} `, h('span.quiet', hop.share ? share(hop.share) : 'down'))),
  list.some((hop) => hop.baseline) && h('div.quiet', 'the baseline'),
]);

export const way = ({ link, via }) =>
  [link && `by ${named(link)}`, via && `via ${arrow(via, '›')}`].filter(Boolean).join(' ') || 'the baseline';

const paths = (list) => (list.length === 0 ? 'no detour' : list.map((path) => h('div', `${way(path)} `,
  h('span.quiet', [`weight ${path.weight}`, ...path.addresses ?? [], ...path.segments ?? []].join(', ')))));

// In a cell, names are as short as on a map.
const inShort = (nodes, sign) => arrow(nodes.map((node) => shortNode(node, 18)), sign);

const wholePaths = (list = []) => list.map(({ nodes, share: part }) =>
  h('div.quiet', { title: arrow(nodes, '›') }, `${inShort(nodes, '›')}:\u00a0${share(part)}`));

function moves({ moved_bps: moved, rate_bps: all, added_delay_s: added }) {
  const delay = added === 0 ? '' : `, ${seconds(Math.abs(added))} ${added > 0 ? 'longer' : 'shorter'}`;
  return h('div', `Moves ${rate(moved)} of ${rate(all)}${delay}`);
}

function steering(change) {
  const side = (key) => [change.detour ? paths(change.detour[key]) : hops(change[key]), wholePaths(change.traffic?.[`paths_${key}`])];
  const prefixes = change.prefixes ?? [];
  const more = prefixes.length > listedPrefixes && `and ${prefixes.length - listedPrefixes} more`;
  const about = [change.kind, ...prefixes.slice(0, listedPrefixes), more].filter(Boolean).join(', ');
  return [
    label(change.node),
    [`${named(change.to)}${forClass(change.class)}`, h('div.quiet', about)],
    side('before'), side('after'), [change.traffic && moves(change.traffic), why(change)],
  ];
}

const weights = (queues, side) => queues.map((queue) => h('div', `${named(queue.name || queue.classes.join(', '))} `,
  h('span.quiet', queue.strict ? 'strict' : String(queue[side]))));

const tuning = (change) => [
  label(change.node), `the queues of ${named(change.link)}`, weights(change.queues, 'before'), weights(change.queues, 'after'), why(change),
];

export const flowName = (flow) => `${inShort([flow.from, flow.to])}${state.twin?.classes.length === 1 ? '' : forClass(flow.class)}`;

// effect leaves out a figure that hardly moves.
function effect(verb, flow) {
  const { before, after } = flow;
  const moved = [
    Math.abs(after.loss - before.loss) >= 1e-4 && `loss ${loss(before.loss)} to ${loss(after.loss)}`,
    Math.abs(after.delay_s - before.delay_s) > 0.005 * before.delay_s && `delay ${seconds(before.delay_s)} to ${seconds(after.delay_s)}`,
  ];
  return h('div', `${flowName(flow)} ${verb}: `, h('span.quiet', moved.filter(Boolean).join(', ') || 'very little'));
}

// benefit says what a change is for. A link's load rises only where the plan puts other traffic in the room that the change makes.
function benefit({ link, utilization_before: before, utilization_after: after, failure }) {
  const when = failure ? ` if ${failure.replace(/^(\S+) (.*)$/s, (_, kind, name) => failureName({ kind, name }))} fails` : '';
  const load = percent(before) === percent(after) ? `stays at ${percent(after)}` : `goes from ${percent(before)} to ${percent(after)}`;
  if (after >= before) return `Makes room for other traffic on ${named(link)}, which ${load}${when}`;
  return `${after === 0 ? 'Empties' : 'Relieves'} ${named(link)}, which ${load}${when}`;
}

// why always names what is won before what is lost.
function why(change) {
  const { relieves, gain = [], lose = [] } = change.why ?? {};
  const otherwise = change.kind === 'queues' ? 'Shares the link anew between the classes' : 'Is a part of the plan as a whole';
  return [
    relieves ? h('div', benefit(relieves)) : gain.length === 0 && lose.length > 0 && h('div', otherwise),
    gain.slice(0, 1).map((flow) => effect('gains', flow)),
    lose.slice(0, 1).map((flow) => effect('loses', flow)),
  ];
}

// changeTable may get only the largest of a plan's changes.
export function changeTable(changes = [], total = changes.length) {
  const rows = changes.map((change) => (change.kind === 'queues' ? tuning(change) : steering(change)));
  return rows.length > 0 && [
    h('h3', total > rows.length ? `The ${rows.length} changes that move most traffic` : 'Changes'),
    h('div.changes', stacked(['At', 'For', 'Before', 'After', 'Why'], rows)),
    leftOut(rows.length, total),
  ];
}
