// Giving orders, and saying what came of them.
import { explain, getDecision, order, Refusal } from './api.js';
import { $, ask, button, h } from './dom.js';
import { brief, forget, tell } from './messages.js';
import { redraw, refresh, state } from './state.js';

// A button that has only just appeared was not what the hand was going for.
const armingTime = 1000;
const readingTime = 8000;

function describeFailure(error, failed) {
  if (!(error instanceof Refusal)) {
    return [h('p', h('b', `${explain(error)} `), 'The order may not have been carried out. Plans lists it if it was.')];
  }
  if (error.decision?.outcome === 'interrupted') {
    return [h('p', h('b', `Decision ${error.decision.id} was stopped part-way. `), 'What was sent stays, and forwarding is safe.')];
  }
  // A pause holds even if the journal does not take it.
  const titles = { applied: 'The order holds, but not all went well.', failed: 'Sending it failed.' };
  return [h('p', h('b', titles[error.decision?.outcome] ?? failed)), brief(explain(error).replace(/^It cannot be done now: /, ''))];
}

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');

// underWay has this tab's latest order in each slot, until the page shows what came of it.
const underWay = new Map();

// give says whether the order was carried out. Each press has a key of its own: with an earlier one's, a pause after
// someone's resume would be taken for a repeat.
async function give({ path, slot, doing, failed, done, check }) {
  if (slot !== 'pause' && underWay.get(slot)?.unanswered) {
    setTimeout(tell('notice', 'Wait for the answer to your last order. Only Pause never has to wait.'), readingTime);
    return false;
  }
  const given = { path, unanswered: true };
  underWay.set(slot, given);
  tell('call', doing, slot);
  redraw();
  let carriedOut = false;
  try {
    await check?.();
    await order(path, newKey());
    setTimeout(tell('call', done, slot), readingTime);
    carriedOut = true;
  } catch (error) {
    tell('notice', describeFailure(error, failed), slot);
  }
  given.unanswered = false;
  await refresh();
  if (underWay.get(slot) === given) underWay.delete(slot);
  redraw();
  return carriedOut;
}

function confirmed(question) {
  if ($('confirm').open) return false;
  $('confirm-text').textContent = question;
  return ask($('confirm'));
}

export const mayOrder = () => Boolean(state.about) && !state.about.read_only && !state.locked;

// pause asks no question and waits for no other order. It is never a toggle.
export function pause() {
  forget('resume');
  return give({
    path: 'pause', slot: 'pause', doing: 'Pausing…', failed: 'The pause did not go through.',
    done: 'Paused. No plan is sent until someone resumes.',
  });
}

// resume names the brake that the operator has seen, so that it cannot release a later one.
export async function resume(brake, question) {
  if (!await confirmed(question)) return;
  forget('pause');
  const path = brake?.decision ? `decisions/${brake.decision}/resume` : 'resume';
  await give({ path, slot: 'resume', doing: 'Resuming…', failed: 'The controller was not resumed.', done: 'Resumed.' });
}

export async function rollBack(id, question) {
  if (!await confirmed(question)) return;
  await give({
    path: `decisions/${id}/rollback`, slot: 'plan', doing: `Rolling back decision ${id}…`, failed: `Decision ${id} was not rolled back.`,
    done: `Decision ${id} was rolled back.`,
  });
}

// A journal that starts afresh, as a demo's does, uses its numbers again.
export const identity = (d) => `${d.id} ${d.time}`;

// answered has the plans that this tab has approved or rejected.
export const answered = new Set();

async function answer(d, verb, doing, past) {
  const check = async () => {
    if (identity(await getDecision(d.id)) !== identity(d)) throw new Refusal(409, 'another plan now has that number');
  };
  const path = `decisions/${d.id}/${verb}`;
  answered.add(identity(d));
  const carriedOut = await give({
    path, check, slot: 'plan', doing: `${doing} plan ${d.id}…`, failed: `Plan ${d.id} was not ${past}.`,
    done: `Plan ${d.id} was ${past}.`,
  });
  if (!carriedOut) answered.delete(identity(d));
}

// beingApproved is true from the press until the plan has an outcome, whoever pressed.
export function beingApproved(id) {
  const { progress } = state.status;
  return underWay.get('plan')?.path === `decisions/${id}/approve` || (progress?.decision === id && progress.order?.verb === 'approve');
}

// orderButton takes no notice of the second half of a double click, which may have been meant for what was there before.
export const orderButton = (text, act, kind = '', key = text) => button(text, (event) => event.detail > 1 || act(), kind, key);

const firstOffered = new Map();

// approval is the buttons for a plan that is on show.
export function approval(d) {
  if (!mayOrder() || beingApproved(d.id)) return [];
  if (!firstOffered.has(identity(d))) {
    firstOffered.set(identity(d), performance.now());
    setTimeout(redraw, armingTime);
  }
  const buttons = [
    orderButton('Approve', () => answer(d, 'approve', 'Approving', 'approved'), 'primary', `approve ${identity(d)}`),
    orderButton('Reject', () => answer(d, 'reject', 'Rejecting', 'rejected'), '', `reject ${identity(d)}`),
  ];
  const armed = performance.now() - firstOffered.get(identity(d)) >= armingTime - 1;
  for (const each of buttons) each.disabled = !armed;
  return buttons;
}

$('confirm-go').onclick = (event) => event.detail <= 1;
