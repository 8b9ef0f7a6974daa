// The plan that waits for approval, above the map, and what then becomes of it.
import { $, button, fill, h } from './dom.js';
import { answered, approval, identity } from './orders.js';
import { lastRead, openDecision } from './plans.js';
import { activity, result, signature, stage } from './progress.js';
import { redraw, state } from './state.js';
import { count, loss, percent, sentence } from './units.js';

// offered is the plan that was last shown here with Approve beside it. No other takes its place unless the operator knows.
let offered;

const forecast = (d) => `It forecasts that ${count(d.count, 'change')} will take the peak from ${percent(d.before.peak_utilization)} ` +
  `to ${percent(d.after.peak_utilization)}, and loss from ${loss(d.before.loss)} to ${loss(d.after.loss)}.`;

const latest = (d) => state.history.find((other) => identity(other) === identity(d));

const banner = (kind, title, text, ...buttons) => h(`div.${kind}`, h('p', h('b', `${title} `), text), h('div.row', buttons));

const see = (text, d) => button(text, () => openDecision(d.id), '', `see ${d.id}`);

function replacement(d) {
  const old = latest(offered);
  const why = old?.outcome === 'expired' ? ` (${old.note})` : '';
  const fate = old ? `Plan ${old.id} no longer waits: ${old.outcome}${why}.` : 'The earlier plan no longer waits.';
  return banner('notice', `Another plan waits now: plan ${d.id}.`, `${fate} Review the new one before you approve it.`,
    see(`Review plan ${d.id}`, d));
}

function sequel(d) {
  const dismiss = () => {
    offered = undefined;
    redraw();
  };
  const approved = d.order?.verb === 'approve';
  const news = activity(d) || result(d) || (d.outcome === 'expired' && sentence(d.note));
  const text = [approved && signature(d), news].filter(Boolean).join(' ');
  return banner('call', `Plan ${d.id}: ${stage(d)}.`, text, see('See the plan', d), !activity(d) && button('Dismiss', dismiss));
}

function content() {
  const waiting = state.history.find((d) => d.outcome === 'waiting');
  if (!waiting) {
    const last = offered && latest(offered);
    return last && sequel(last);
  }
  if (!offered && $('view-map').hidden) return null;
  if (!offered || answered.has(identity(offered)) || lastRead() === identity(waiting)) offered = waiting;
  if (identity(offered) !== identity(waiting)) return replacement(waiting);
  if (activity(waiting)) return sequel(waiting);
  return banner('call', `Plan ${waiting.id} waits for approval.`, forecast(waiting), see('See why', waiting), approval(waiting));
}

export const showWaiting = () => fill($('waiting'), content());
