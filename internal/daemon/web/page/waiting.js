// The plan that waits for approval, above the map.
import { $, button, fill, h } from './dom.js';
import { approval } from './orders.js';
import { openDecision } from './plans.js';
import { state } from './state.js';
import { count, loss, percent } from './units.js';

export function showWaiting() {
  const d = state.history.find((decision) => decision.id === state.status.waiting);
  fill($('waiting'), d && h('div.call',
    h('p', h('b', `Plan ${d.id} waits for approval. `),
      `It forecasts that ${count(d.count, 'change')} will take the peak from ${percent(d.before.peak_utilization)} to ${percent(d.after.peak_utilization)}, ` +
      `and loss from ${loss(d.before.loss)} to ${loss(d.after.loss)}.`),
    h('div.row', button('See why', () => openDecision(d.id), '', `see ${d.id}`), approval(d.id))));
}
