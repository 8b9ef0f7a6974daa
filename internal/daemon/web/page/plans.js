// The journal: each decision with its pictures, its reasons and the orders that it can take.
import { address, amend, go } from './address.js';
import { explain, get, getDecision, Refusal } from './api.js';
import { account, particulars } from './decision.js';
import { $, button, fill, h } from './dom.js';
import { approval, identity, mayOrder, orderButton, rollBack } from './orders.js';
import { followPictures, showPictures } from './pictures.js';
import { deed, stage } from './progress.js';
import { historyLimit, state } from './state.js';
import { clock, count, percent } from './units.js';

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
  const question = `Undo the ${count(d.undoCount, 'change')} that decision ${d.id} still has in force?${pausing}`;
  return orderButton('Roll back', () => rollBack(d.id, question), '', question);
}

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
  if (shown) fill($('decision'), account(shown, orders(shown)));
}

let kept = {};

// pictureOf asks once, since a picture is costly and never changes.
async function pictureOf(d) {
  if (kept.of !== identity(d)) kept = { picture: await get(`decisions/${d.id}/picture`), of: identity(d) };
  return kept.picture;
}

async function fetchDecision(id, wanted) {
  asked = wanted;
  // The last one must not pass for it, with its buttons, while a large one is on its way.
  if (shown && shown.id !== id) showNothing();
  if (!shown && !$('decision').textContent) fill($('decision'), h('p.quiet', `Fetching decision ${id}…`));
  let d, picture;
  try {
    d = await getDecision(id);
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
  fill($('changes'), missing, particulars(d));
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
    const wanted = JSON.stringify([id, history.find((d) => d.id === id), history[0]?.id, status.in_force]);
    if (wanted !== asked) fetchDecision(id, wanted);
    if (shown?.id === id) followPictures();
  }
  showSummary();
}
