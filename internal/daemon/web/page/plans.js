// The journal: each decision with its pictures, its reasons and the orders that it can take.
import { get } from './api.js';
import { changeTable, figureTable, forClass, way } from './changes.js';
import { $, button, fill, h, leftOut, list } from './dom.js';
import { approval, give } from './orders.js';
import { showPictures } from './pictures.js';
import { state } from './state.js';
import { clock, count, percent, sentence } from './units.js';

const listed = 5;
let opened;
let shown;

export function openDecision(id) {
  opened = id;
  location.hash = 'plans';
  showPlans();
}

function entry(d) {
  const effect = d.count > 0 && d.after ? `${count(d.count, 'change')}, ${percent(d.before.peak_utilization)} → ${percent(d.after.peak_utilization)}` : d.guard;
  return h('button', { type: 'button', 'data-key': d.id, 'aria-current': d.id === opened && 'true', onclick: () => openDecision(d.id) },
    h('span', h('b', `${d.kind} ${d.id}`), d.in_force ? `${d.outcome}, in force` : d.outcome), h('span.quiet', clock(d.time), h('span', effect)));
}

function orders(d) {
  if (d.outcome === 'waiting') return approval(d.id);
  const pausing = state.status.mode === 'auto' ? ' The controller will then pause, or it would make the plan again.' : '';
  return d.in_force && state.status.mode !== 'dry-run' &&
    button('Roll back', () => give(`decisions/${d.id}/rollback`, `Undo the ${count(d.undo.length, 'change')} of decision ${d.id} that the devices still hold?${pausing}`), '', `roll back ${d.id}`);
}

function describe(d) {
  return [
    h('div.row.spread', h('h2', `Decision ${d.id} (${d.kind}): ${d.outcome}`), h('div.row', orders(d))),
    d.reason && h('p', sentence(d.reason)),
    d.guard && h('p.bad', `The guard “${d.guard}” ${d.outcome === 'refused' ? 'refused' : 'would refuse'} it.`),
    d.note && h('p', sentence(d.note)),
    h('p.quiet', `Made at ${clock(d.time)}.`, d.outcome === 'waiting' && ` It expires at ${clock(d.expires)}.`,
      d.repeats > 0 && ` The same came up ${count(d.repeats, 'more time')}.`, d.waves && ` Sent in ${count(d.waves.length, 'wave')}.`),
    figureTable([['Forecast before', d.before], ['Forecast after', d.after], ['Measured before', d.measured_before], ['Measured after', d.measured_after]]),
  ];
}

const cautions = ({ exposures = [], warnings = [] }) => [
  warnings.length > 0 && [h('h3', 'Bear in mind'), list(warnings.map(sentence))],
  exposures.length > 0 && [
    h('h3', `${count(exposures.length, 'single failure')} would make traffic loop until the controller repairs it`),
    list(exposures.slice(0, listed).map(({ link, node, risk, destinations }) =>
      `${link ?? (risk ? `Risk ${risk}` : `Node ${node}`)}, for traffic to ${destinations.join(', ')}`)),
    leftOut(listed, exposures.length),
  ],
];

const setting = ({ next_hops: hops, paths, weights }) =>
  weights?.join(' : ') ?? paths?.map((path) => `${way(path)} × ${path.weight}`).join(' + ') ??
  hops?.map(({ link, weight }) => (hops.length > 1 ? `${link} × ${weight}` : link)).join(' + ') ?? 'the baseline';

const undoing = ({ undo }) => undo && h('details',
  h('summary', `A rollback would make ${count(undo.length, 'change')}`),
  list(undo.map(({ node, destination, class: name, link, from, to }) =>
    `${link ? `Queue weights on ${link}` : `At ${node}, to ${destination}${forClass(name)}`}: from ${setting(from)} back to ${setting(to)}`)));

async function showDecision(id, wanted) {
  try {
    const d = await get(`decisions/${id}`);
    const picture = d.changes && await get(`decisions/${id}/picture`).catch((error) => error);
    if (shown !== wanted) return;
    fill($('decision'), describe(d), picture instanceof Error && h('p.quiet', `There is no picture of it: ${picture.message}.`));
    fill($('changes'), cautions(d), undoing(d), changeTable(d.changes));
    showPictures(d, picture);
  } catch (error) {
    shown = undefined;
    fill($('decision'), h('p', sentence(error.message)));
    fill($('changes'));
    $('pictures').hidden = true;
  }
}

export function showPlans() {
  const { history } = state;
  opened ??= (history.find((d) => d.count > 0) ?? history[0])?.id;
  fill($('decisions'), history.length ? history.map(entry) : h('p.quiet', 'Nothing has been decided yet.'));
  const known = history.find((d) => d.id === opened);
  // One that has left the list stays on show as it was.
  const wanted = known ? JSON.stringify([opened, known.time, known.outcome, known.note, known.measured_after, known.in_force, state.status.last_decision, state.status.mode]) : shown;
  if (opened === undefined) $('pictures').hidden = true;
  else if (wanted !== shown) showDecision(opened, shown = wanted);
}
