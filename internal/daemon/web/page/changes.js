// A plan's changes and figures, as both a decision and a what-if show them.
import { failureName, label, peak, stacked } from './cells.js';
import { h, leftOut, table } from './dom.js';
import { state } from './state.js';
import { arrow, loss, named, percent, rate, seconds, share } from './units.js';

const listed = 200;
const listedPrefixes = 4;

const hops = (list = []) => (list.length === 0 ? 'no route' : [
  list.map((hop) => h('div', `${named(hop.link)} `, h('span.quiet', hop.share ? share(hop.share) : 'down'))),
  list.some((hop) => hop.baseline) && h('div.quiet', 'the baseline'),
]);

export const way = ({ link, via }) =>
  [link && `by ${named(link)}`, via && `via ${arrow(via, '›')}`].filter(Boolean).join(' ') || 'the baseline';

export const forClass = (name) => (name ? ` (${named(name)})` : '');

const paths = (list) => (list.length === 0 ? 'no detour' : list.map((path) => h('div', `${way(path)} `,
  h('span.quiet', [`weight ${path.weight}`, ...path.addresses ?? [], ...path.segments ?? []].join(', ')))));

const wholePaths = (list = []) => list.map((path) => h('div.quiet', `${arrow(path.nodes, '›')}:\u00a0${share(path.share)}`));

function moves({ moved_bps: moved, rate_bps: all, added_delay_s: added }) {
  const delay = added === 0 ? '' : `, ${seconds(Math.abs(added))} ${added > 0 ? 'longer' : 'shorter'}`;
  return h('div', `Moves ${rate(moved)} of ${rate(all)}${delay}`);
}

function steering(change) {
  const side = (key) => [change.detour ? paths(change.detour[key]) : hops(change[key]), wholePaths(change.traffic?.[`paths_${key}`])];
  const prefixes = change.prefixes ?? [];
  const more = prefixes.length > listedPrefixes && `and ${prefixes.length - listedPrefixes} more`;
  const details = [change.kind, ...prefixes.slice(0, listedPrefixes), more].filter(Boolean).join(', ');
  return [
    label(change.node),
    [`${named(change.to)}${forClass(change.class)}`, h('div.quiet', details)],
    side('before'), side('after'), [change.traffic && moves(change.traffic), why(change)],
  ];
}

const weights = (queues, side) => queues.map((queue) => h('div', `${named(queue.name || queue.classes.join(', '))} `,
  h('span.quiet', queue.strict ? 'strict' : String(queue[side]))));

const tuning = (change) => [
  label(change.node), `the queues of ${named(change.link)}`, weights(change.queues, 'before'), weights(change.queues, 'after'), why(change),
];

export const flowName = (flow) => `${arrow([flow.from, flow.to])}${state.twin?.classes.length === 1 ? '' : forClass(flow.class)}`;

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

export const changeTable = (changes) => changes?.length > 0 && [
  h('h3', 'Changes'),
  h('div.changes', stacked(['At', 'For', 'Before', 'After', 'Why'],
    changes.slice(0, listed).map((change) => (change.kind === 'queues' ? tuning(change) : steering(change))))),
  leftOut(listed, changes.length),
];

const beneath = (text) => text && h('small', text);

// range is left out where it says no more than the figure.
const range = (format, low, high) => high > 0 && format(low) !== format(high) && beneath(`${format(low)} to ${format(high)}`);

// What the devices counted has fewer figures than a forecast.
const isForecast = (figures) => 'flows_off_target' in figures;

function lostWithNode({ own_bps: own, traffic_bps: rest }) {
  return own > 0 ? [h('span.bad', rate(own)), beneath(`${share(own / (own + rest))} of all traffic`)] : 'none';
}

const longestInCell = 24;

function worstFailure(figures, withName) {
  const worst = figures.worst_failure;
  if (!worst) return isForecast(figures) ? h('small', 'not worked out') : '–';
  return [peak(worst.peak_utilization), withName && beneath(`if ${failureName(worst)} fails`)];
}

// worstFailureLines name the failures under the table, where they would not fit its columns.
function worstFailureLines(columns) {
  const known = columns.filter(([, figures]) => figures.worst_failure);
  return [...Map.groupBy(known, ([, figures]) => failureName(figures.worst_failure))].map(([name, sides]) =>
    h('p', `The worst failure (${sides.map(([title]) => title.toLowerCase()).join('; ')}) is that of ${name}.`));
}

// figureTable has a column for each [title, figures] that has any.
export function figureTable(sides) {
  const columns = sides.filter(([, figures]) => figures);
  if (columns.length === 0) return false;
  const all = columns.map(([, figures]) => figures);
  const any = (key) => all.some((figures) => figures[key]);
  const row = (name, format) => [name, ...all.map(format)];
  const forecasts = all.filter(isForecast);
  const withFailures = forecasts.length > 1 || any('worst_failure');
  const namesFit = all.every((f) => (f.worst_failure?.name.length ?? 0) <= longestInCell);
  const element = table(['Figure', ...columns.map(([title]) => `${title}#`)], [
    row('Peak utilisation', (f) => peak(f.peak_utilization)),
    any('coming_peak') && row('Peak as traffic varies', ({ coming_peak: coming }) => (coming
      ? [peak(coming.mean), beneath(`1 in 20 over ${percent(coming.high)}`)] : '–')),
    any('own_bps') && row('Lost with the node', lostWithNode),
    row(any('own_bps') ? 'Loss of the other traffic' : 'Loss', (f) => [
      loss(f.loss), range(loss, f.interval?.loss_low, f.interval?.loss_high),
    ]),
    any('unrouted_bps') && row('With no path', (f) => (f.unrouted_bps > 0 ? h('span.bad', rate(f.unrouted_bps)) : rate(f.unrouted_bps))),
    any('mean_delay_s') && row('Mean delay', (f) => [
      seconds(f.mean_delay_s || null), range(seconds, f.interval?.delay_low_s, f.interval?.delay_high_s),
    ]),
    any('flows_off_target') && row('Flows off target', (f) => String(f.flows_off_target ?? '–')),
    withFailures && row('Peak after the worst single failure', (f) => worstFailure(f, namesFit)),
  ].filter(Boolean));
  const notes = [
    any('interval') && 'A range under a forecast holds the true figure nine times in ten.',
    forecasts.some((f) => f.worst_failure?.peak_utilization < f.peak_utilization - 0.005) &&
      'A failure can lower the peak by cutting traffic off. The ranking under What if counts that as harm.',
    withFailures && forecasts.some((f) => !f.worst_failure) &&
      'The worst failure is not worked out for urgent changes and undoings, or on large networks. What if can rank all failures.',
  ].filter(Boolean);
  return h('div.even', element, !namesFit && worstFailureLines(columns), notes.length > 0 && h('p.quiet', notes.join(' ')));
}
