// What has become of a decision so far: who ordered it, how far it has been sent, and what the counters then said.
import { h } from './dom.js';
import { beingApproved } from './orders.js';
import { blind, state } from './state.js';
import { clock, count, countedLoss, loss, named, percent, sentence } from './units.js';

export const who = (order) => named(order.by ?? 'an operator');

// deed says what an operator did about a decision. An approval that a guard refused has approved nothing.
export function deed({ order, outcome }) {
  const verbs = { approve: outcome === 'refused' ? 'approval tried' : 'approved', reject: 'rejected' };
  return `${verbs[order.verb] ?? 'ordered'} by ${who(order)}`;
}

export const signature = (d) => d.order && sentence(`${deed(d)} at ${clock(d.order.time)}`);

// stage is the outcome in a word or two, but says more while the decision is under way.
export function stage(d) {
  if (d.outcome === 'waiting' && beingApproved(d.id)) return 'being checked';
  if (d.outcome === 'applying') return 'being sent';
  return d.outcome;
}

// activity is what the controller is doing about a decision now, if anything.
export function activity(d) {
  const { progress, verifying } = state.status;
  if (progress?.decision === d.id && progress.wave) return `Sending wave ${progress.wave} of ${progress.waves} to the devices…`;
  if (d.outcome === 'applying') return 'Sending it to the devices…';
  if (d.outcome === 'waiting' && beingApproved(d.id)) return 'Checking it against fresh counters…';
  if (progress?.decision === d.id && progress.order?.verb === 'rollback') return `Checking ${who(progress.order)}’s rollback…`;
  if (verifying !== d.id) return '';
  return blind() ? 'Its effect cannot be measured until data comes again.' : 'Waiting for counters that show its effect…';
}

const verdicts = { verified: 'It kept its promise.', missed: 'It missed its promise, but did no harm.' };

// result sets the forecast against the measurement.
export function result({ outcome, after, measured_after: measured }) {
  if (!after || !measured) return '';
  const peak = `The peak was forecast at ${percent(after.peak_utilization)} and measured at ${percent(measured.peak_utilization)}`;
  return `${verdicts[outcome] ?? ''} ${peak}; loss was forecast at ${loss(after.loss)} and measured at ${countedLoss(measured)}.`.trim();
}

function sending({ outcome, waves, sent }) {
  if (!waves || !sent || outcome === 'applying') return '';
  const where = `${count(new Set(waves.flat()).size, 'device')} in ${count(waves.length, 'wave')} at ${clock(sent)}`;
  return ['interrupted', 'failed'].includes(outcome) ? `Begun on ${where}, and not finished.` : `Sent to ${where}.`;
}

// steps tells a decision's story, in order.
export function steps(d) {
  const { progress } = state.status;
  const order = d.order ?? (progress?.decision === d.id && progress.order?.verb === 'approve' && progress.order);
  const now = activity(d) || (d.outcome === 'waiting' && `Waiting for approval until ${clock(d.expires)}.`);
  const step = (content, kind = '') => content && h(`li${kind}`, content);
  return h('ol.steps',
    step((!order || d.kind === 'plan') && `Made at ${clock(d.time)}.`),
    step(signature({ ...d, order })),
    step(d.repeats > 0 && `The same came up ${count(d.repeats, 'more time')}, until ${clock(d.last)}.`),
    step(sending(d)),
    step(result(d), '.result'),
    step(rolledBackBy(d) && `Rolled back ${d.note}.`),
    step(now, '.now'));
}

// The note of a plan that an operator rolled back is "by NAME". Any other is the harm that it did.
export const rolledBackBy = (d) => d.outcome === 'rolled-back' && d.note?.startsWith('by ');
