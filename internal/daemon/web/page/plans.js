// The journal: each decision with its pictures, its reasons and the orders that it can take.
import { address, amend, go } from './address.js';
import { explain, get, Refusal } from './api.js';
import { changeTable, figureTable, forClass, way } from './changes.js';
import { $, button, fill, h, leftOut, list } from './dom.js';
import { approval, brief, identity, mayOrder, orderButton, rollBack } from './orders.js';
import { showPictures } from './pictures.js';
import { deed, rolledBackBy, stage, steps } from './progress.js';
import { historyLimit, state } from './state.js';
import { clock, count, named, percent, sentence } from './units.js';

const listed = 5;

// shown is the decision on show, and asked says which form of it was last fetched.
let shown;
let asked;
// read is the decision as its reader opened it. Only that one can be approved.
let read;

export const lastRead = () => read && identity(read);

export const openDecision = (id) => go('plans', { id });

function entry(d, opened) {
  const peaks = d.count > 0 && d.before && d.after && `${percent(d.before.peak_utilization)} → ${percent(d.after.peak_utilization)}`;
  const effect = peaks ? `${count(d.count, 'change')}, ${peaks}` : d.guard;
  return h('button', { type: 'button', 'data-key': d.id, 'aria-current': d.id === opened && 'true', onclick: () => openDecision(d.id) },
    h('span', h('b', `${d.kind} ${d.id}`), d.in_force ? `${stage(d)}, in force` : stage(d)),
    h('span.quiet', clock(d.time), h('span', effect)),
    d.order && h('span.quiet', deed(d)));
}

function orders(d) {
  if (d.outcome === 'waiting') return identity(d) === lastRead() && approval(d);
  if (!d.in_force || state.status.mode === 'dry-run' || !mayOrder()) return false;
  const pausing = state.status.mode === 'auto' ? ' The controller will then pause, or it would make the plan again.' : '';
  const question = `Undo the ${count(d.undo.length, 'change')} that decision ${d.id} still has in force?${pausing}`;
  return orderButton('Roll back', () => rollBack(d.id, question), '', question);
}

const decisionLink = (id) => h('a', { href: `#plans?id=${id}` }, `decision ${id}`);

function describe(d) {
  // The steps name the operator already.
  const reason = !(d.order && d.reason?.endsWith(' asked for it')) && d.reason;
  const note = d.outcome !== 'rejected' && !rolledBackBy(d) && d.note;
  return [
    h('div.row.spread', h('h2', `Decision ${d.id} (${d.kind}): ${stage(d)}`), h('div.row', orders(d))),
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

const cautions = ({ exposures = [], warnings = [] }) => [
  warnings.length > 0 && [h('h3', 'Bear in mind'), list(warnings.map(sentence))],
  exposures.length > 0 && [
    h('h3', `${count(exposures.length, 'single failure')} would make traffic loop until the controller repairs it`),
    list(exposures.slice(0, listed).map(({ link, node, risk, destinations }) =>
      `${risk ? 'Risk ' : ''}${node ? 'Node ' : ''}${named(link ?? risk ?? node)}, for traffic to ${destinations.map(named).join(', ')}`)),
    leftOut(listed, exposures.length),
  ],
];

const setting = ({ next_hops: hops, paths, weights }) =>
  weights?.join(' : ') ?? paths?.map((path) => `${way(path)} × ${path.weight}`).join(' + ') ??
  hops?.map(({ link, weight }) => (hops.length > 1 ? `${named(link)} × ${weight}` : named(link))).join(' + ') ?? 'the baseline';

const place = ({ node, destination, class: name, link }) =>
  (link ? `Queue weights on ${named(link)}` : `At ${named(node)}, to ${named(destination)}${forClass(name)}`);

const undoing = ({ undo }) => undo && h('details',
  h('summary', `A rollback would make ${count(undo.length, 'change')}`),
  list(undo.map((edit) => `${place(edit)}: from ${setting(edit.from)} back to ${setting(edit.to)}`)));

function showNothing(text) {
  shown = undefined;
  fill($('decision'), text && h('p', text));
  fill($('changes'));
  $('pictures').hidden = true;
}

// showNews leads from the decision on show to the plan that waits, if that is another.
function showNews() {
  const waiting = state.history.find((d) => d.outcome === 'waiting');
  const accept = () => {
    read = shown;
    showPlans();
  };
  if (shown?.outcome === 'waiting' && identity(shown) !== lastRead()) {
    const text = `This is not the plan that you opened. Another now has the number ${shown.id}.`;
    fill($('plan-news'), h('div.notice', h('p', text), button('I have read the new plan', accept)));
  } else if (shown && waiting && waiting.id !== shown.id) {
    const text = `Plan ${waiting.id} waits for approval. You are looking at decision ${shown.id}.`;
    fill($('plan-news'), h('div.notice', h('p', text), button(`Review plan ${waiting.id}`, () => openDecision(waiting.id))));
  } else {
    fill($('plan-news'));
  }
}

function showSummary() {
  showNews();
  if (shown) fill($('decision'), describe(shown));
}

let kept = {};

// pictureOf asks once, since a picture is costly and never changes.
async function pictureOf(d) {
  if (kept.of !== identity(d)) kept = { picture: await get(`decisions/${d.id}/picture`), of: identity(d) };
  return kept.picture;
}

async function fetchDecision(id, wanted) {
  asked = wanted;
  let d, picture;
  try {
    d = await get(`decisions/${id}`);
    picture = d.changes && await pictureOf(d).catch((error) => error);
  } catch (error) {
    if (asked !== wanted) return;
    if (error.status !== 404) asked = undefined;
    // One that has been pruned meanwhile stays on show as it was.
    if (shown?.id !== id) showNothing(error.status === 404 ? `The journal has no decision ${id}, or no longer has it.` : explain(error));
    return;
  }
  if (asked !== wanted) return;
  if (picture instanceof Error && !(picture instanceof Refusal)) asked = undefined;
  if (read?.id !== d.id) read = d;
  shown = d;
  showSummary();
  const missing = picture instanceof Error && h('p.quiet', `There is no picture of it. ${explain(picture)}`);
  fill($('changes'), missing, cautions(d), undoing(d), changeTable(d.changes));
  showPictures(d, picture);
}

// openedId puts the first choice in the address, where it stays whatever is decided later.
function openedId() {
  const { query } = address();
  if (query.has('id')) return query.get('id');
  const { history } = state;
  const first = history.find((d) => d.outcome === 'waiting') ?? history.find((d) => d.count > 0) ?? history[0];
  if (first) amend('plans', { id: first.id });
  return first && String(first.id);
}

export function showPlans() {
  const { history, status } = state;
  const text = openedId();
  const id = /^[1-9]\d{0,14}$/.test(text) ? Number(text) : undefined;
  fill($('decisions'), history.length ? history.map((d) => entry(d, id)) : h('p.quiet', 'Nothing has been decided yet.'),
    history.length === historyLimit && h('p.quiet', `Only the latest ${historyLimit} are listed. twinroute history lists more.`));
  if (id === undefined) {
    asked = undefined;
    showNothing(text !== undefined && `The link names “${text}”, which is not the number of a decision.`);
  } else {
    const wanted = JSON.stringify([id, history.find((d) => d.id === id), history[0]?.id, status.in_force, address().query.toString()]);
    if (wanted !== asked) fetchDecision(id, wanted);
  }
  showSummary();
}
