// A what-if's forecast: the network as it is, and in the scenario without and with a new plan.
import { bearInMind, label, prose, stacked } from './cells.js';
import { changeTable, figureTable, flowName } from './changes.js';
import { $, fill, h, leftOut } from './dom.js';
import { twoMaps } from './map.js';
import { supposing } from './scenario.js';
import { clock, count, loss, named, seconds } from './units.js';

const showMaps = twoMaps($('answer-maps'));

function presentTitle({ query, answer, old }) {
  if (query.has('at')) return 'With no change';
  return old ? `At ${clock(answer.seen)}` : 'Now';
}

const looping = ({ loops }, when) => loops.length > 0 && h('p.bad', `${when}, traffic to ${loops.map(named).join(', ')} would loop.`);

function planInWords({ changes, reason }) {
  const size = changes.length > 0 ? `The plan has ${count(changes.length, 'change')}` : 'There would be no change';
  return reason && h('p', prose(`${size}: ${reason}`));
}

function hurtFlows(title, { hurt, flows_hurt: all }) {
  const rows = hurt.map((flow) => [
    label(flowName(flow)), `${loss(flow.loss_before)} → ${loss(flow.loss)}`,
    flow.delay_s === null ? 'nothing arrives' : `${seconds(flow.delay_before_s)} → ${seconds(flow.delay_s)}`,
  ]);
  return h('div', h('h3', title), all === 0 ? h('p.quiet', 'None.') : stacked(['Flow', 'Loss#', 'Delay#'], rows), leftOut(hurt.length, all));
}

// sceneOf lays an outcome's loads on the twin that it was asked of.
function sceneOf(outcome, { query, answer, twin }) {
  const known = new Map([...twin.links, ...answer.added_links].map((link) => [link.name, link]));
  const links = outcome.links.filter((link) => known.has(link.name)).map((link) => ({ ...known.get(link.name), ...link }));
  return { ...twin, links, silent: new Set(query.getAll('fail_node')) };
}

export function showAnswer(shown) {
  const { answer, query } = shown;
  const { now, without_plan: without, with_plan: planned } = answer;
  fill($('answer'),
    h('h2', `If ${supposing(query)}`),
    figureTable([[presentTitle(shown), now], ['Without a new plan', without], ['With a new plan', planned]]),
    looping(without, 'Until our routes are repaired'), looping(planned, 'Even with the plan'), planInWords(answer));
  showMaps(['Without a new plan', sceneOf(without, shown)], ['With a new plan', sceneOf(planned, shown)]);
  fill($('answer-details'),
    bearInMind(answer.warnings),
    h('div.halves', hurtFlows('Flows hurt most, without a new plan', without), hurtFlows('Flows hurt most, with a new plan', planned)),
    changeTable(answer.changes));
}
