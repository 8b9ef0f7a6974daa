// A what-if's forecast: the network as it is, and in the scenario without and with a new plan.
import { bearInMind, label, stacked } from './cells.js';
import { changeTable, flowName } from './changes.js';
import { $, fill, h, leftOut } from './dom.js';
import { figureTable } from './figures.js';
import { twoMaps } from './map.js';
import { supposing } from './scenario.js';
import { mostDrawn, moversOf, trailsOf } from './trails.js';
import { clock, count, loss, named, seconds, sentence } from './units.js';

const showMaps = twoMaps($('answer-maps'));

function presentTitle({ query, answer, old }) {
  if (query.has('at')) return 'With no change';
  return old ? `At ${clock(answer.seen)}` : 'Now';
}

const looping = ({ loops }, when) => loops.length > 0 && h('p.bad', `${when}, traffic to ${loops.map(named).join(', ')} would loop.`);

function planInWords({ change_count: changes, reason }) {
  const size = changes > 0 ? `The plan has ${count(changes, 'change')}` : 'There would be no change';
  return reason && h('p', sentence(`${size}: ${reason}`));
}

function hurtFlows(title, { hurt, flows_hurt: all }) {
  const rows = hurt.map((flow) => [
    label(flowName(flow)), `${loss(flow.loss_before)} → ${loss(flow.loss)}`,
    flow.delay_s === null ? 'nothing arrives' : `${seconds(flow.delay_before_s)} → ${seconds(flow.delay_s)}`,
  ]);
  const listed = all === 0 ? h('p.quiet', 'None.') : stacked(['Flow', 'Loss#', 'Delay#'], rows);
  return h('div', h('h3', title), listed, leftOut(hurt.length, all));
}

// withReverses gives the names of some links and of their reverses. Parallel links pair off in order.
function withReverses(links, names) {
  const between = (from, to) => links.filter((link) => link.from === from && link.to === to);
  const reverse = (link) => between(link.to, link.from)[between(link.from, link.to).indexOf(link)];
  return links.filter((link) => names.includes(link.name)).flatMap((link) => [link.name, reverse(link)?.name]);
}

// sceneOf lays an outcome's loads on the twin that it was asked of, with the scenario's work and one side of the plan's paths.
function sceneOf(outcome, side, { query, answer, twin }) {
  const all = [...twin.links, ...answer.added_links];
  const worked = (ofLinks, ofNodes) => new Set([
    ...withReverses(all, query.getAll(ofLinks)),
    ...all.filter((link) => query.getAll(ofNodes).includes(link.from)).map((link) => link.name),
  ]);
  const [costed, drained] = [worked('cost_out', 'cost_out_node'), worked('drain_link', 'drain_node')];
  const loads = new Map(outcome.links.map((link) => [link.name, link]));
  const links = all.filter(({ name }) => loads.has(name)).map((link) => ({
    ...link, ...loads.get(link.name), costed_out: link.costed_out || costed.has(link.name), drained: link.drained || drained.has(link.name),
  }));
  const moving = moversOf(answer.changes);
  const some = moving.length > mostDrawn ? ` of the ${mostDrawn} largest changes` : '';
  return {
    ...twin, links, silent: new Set(query.getAll('fail_node')),
    marked: new Set(answer.added_links.map((link) => link.name)), markedAs: 'new link',
    trails: trailsOf(moving.slice(0, mostDrawn), side, twin.classes), trailsAre: `${side === 'before' ? 'old' : 'new'} path${some}`,
  };
}

export function showAnswer(shown) {
  const { answer, query } = shown;
  const { now, without_plan: without, with_plan: planned } = answer;
  fill($('answer'),
    h('h2', `If ${supposing(query)}`),
    figureTable([[presentTitle(shown), now], ['Without a new plan', without], ['With a new plan', planned]]),
    looping(without, 'Until our routes are repaired'), looping(planned, 'Even with the plan'), planInWords(answer));
  showMaps(['Without a new plan', sceneOf(without, 'before', shown)], ['With a new plan', sceneOf(planned, 'after', shown)]);
  fill($('answer-details'),
    bearInMind(answer.warnings),
    h('div.halves', hurtFlows('Flows hurt most, without a new plan', without), hurtFlows('Flows hurt most, with a new plan', planned)),
    changeTable(answer.changes, answer.change_count));
}
