// Capacity: how far traffic can grow, what to upgrade and what steering saves, as twinroute capacity says it of a file.
import { bearInMind, firstOf, label, peak, prose, stacked } from './cells.js';
import { $, fill, h } from './dom.js';
import { twoMaps } from './map.js';
import { followSetting, followTarget, Question } from './question.js';
import { failureButton, worstCaseTable } from './ranking.js';
import { ScenarioForm, supposing } from './scenario.js';
import { clock, count, percent, rate } from './units.js';

const meanings = {
  hold: 'With steering, one resilient plan is installed beforehand. It holds through each failure, even with the controller dead.',
  replan: 'With steering, the controller makes a new plan after each failure. Links may pass the target until that plan is in.',
};

function requestOf(address) {
  const query = new URLSearchParams(address);
  query.delete('all');
  return { path: 'capacity', query, patience: 'Trying failures and plans. This can take minutes, since it leaves time for the controller.' };
}

const question = new Question({ view: 'capacity', status: $('studying'), requestOf, draw });
const form = new ScenarioForm($('suppose'), question, { offered: ['Traffic', 'Links'], settings: ['target_utilization', 'replan', 'all'] });
const showTarget = followTarget(question, $('capacity-target'));
const showReplan = followSetting(question, $('capacity-replan'), 'replan');
const showMaps = twoMaps($('study-maps'));

// left rounds down, so that it promises no more than there is.
function left(growth) {
  if (growth === null) return 'no limit';
  const whole = Math.floor(100 * growth + 1e-6);
  return whole < 0 ? h('span.bad', `−${-whole}%`) : `+${whole}%`;
}

function verdict(study, query) {
  const scenario = supposing(query);
  const [headline, ...rest] = study.verdict.map(prose);
  return [
    h('h2', scenario ? `Capacity if ${scenario}` : `Capacity for the traffic of ${clock(study.seen)}`),
    h('p.verdict', headline),
    h('p', rest.join(' '), ' ', meanings[study.steering]),
    !query.has('at') && h('p.quiet', 'This is the traffic of one moment. For the busy hour, add the traffic expected at that time.'),
    bearInMind(study.warnings),
  ];
}

function growth(study, query) {
  const row = (key, when, advice, how) => [
    [h('b', when), `, ${how}`], left(advice[key].growth_to_target), left(advice[key].growth_to_full), peak(advice[key].peak_utilization),
    label(advice[key].busiest_link), key === 'any_failure' && failureButton(advice[key].failure, query),
  ];
  const rows = [['nothing_failed', 'Nothing failed'], ['any_failure', 'Any single failure']].flatMap(([key, when]) => [
    row(key, when, study.without_steering, 'IGP alone'), row(key, when, study.with_steering, 'with steering'),
  ]);
  return [
    h('h2', 'Growth left, before any upgrade'),
    h('p.quiet', 'How much all traffic can grow until a link reaches the target, or is full. A minus says that it would have to fall.'),
    stacked(['Case', `To ${percent(study.target_utilization)}#`, 'Until full#', 'Peak#', 'On link', 'If this fails'], rows),
  ];
}

function bothWays(upgrade, spell) {
  const [forth, back] = [spell(upgrade), spell(upgrade.reverse ?? upgrade)];
  return forth === back ? forth : `${forth}, back ${back}`;
}

const today = ({ members, capacity_bps: all }) => (members > 1 ? `${members} × ${rate(all / members)}` : rate(all));

const change = (link) => (link.members ? `add ${count(link.new_members - link.members, 'member')}` : `to ${rate(link.new_capacity_bps)}`);

function upgrades({ without_steering: without, with_steering: steered, target_utilization: target }, query) {
  const byLink = (list) => new Map(list.map((upgrade) => [upgrade.link, upgrade]));
  const sides = [without, steered].map((advice) => byLink(advice.upgrades));
  const either = [...byLink([...without.upgrades, ...steered.upgrades]).values()].sort((a, b) => b.worst_utilization - a.worst_utilization);
  if (either.length === 0) return undefined;
  const [listed, more] = firstOf(either, 'upgrades', question);
  const advised = (upgrade) => (upgrade ? h('b', bothWays(upgrade, change)) : h('span.quiet', 'leave as it is'));
  const total = (title, figure) => [h('b', title), '', '', '', figure(without), figure(steered)];
  return [
    h('h2', `Upgrades that keep every link at or under ${percent(target)} through any single failure`),
    stacked(['Link', 'Today', 'Worst case#', 'If this fails', 'IGP alone', 'With steering'], [
      ...listed.map((upgrade) => [
        label(upgrade.link), bothWays(upgrade, today), peak(upgrade.worst_utilization), failureButton(upgrade.worst_failure, query),
        ...sides.map((side) => advised(side.get(upgrade.link))),
      ]),
      total('Capacity added', (advice) => h('b', advice.added_bps > 0 ? rate(advice.added_bps) : 'none')),
      total('Worst case then', (advice) => percent(advice.upgraded.peak_utilization)),
    ]),
    more,
  ];
}

function cuts(all, query) {
  if (all.length === 0) return undefined;
  const [listed, more] = firstOf(all, 'cuts', question);
  return [
    h('h2', 'Failures that cut traffic off'),
    h('p.quiet', 'No upgrade helps where traffic is left with no path. That takes a new link.'),
    stacked(['If this fails', 'With no path#'], listed.map((cut) => [failureButton(cut, query), h('span.bad', rate(cut.unrouted_bps))])),
    more,
  ];
}

function showWorstCases(study, twin, query) {
  const steered = twin.nodes.some((node) => node.detours > 0 || node.routes > 0);
  const ends = new Map([...twin.links, ...study.added_links].map((link) => [link.name, link]));
  const scene = (key) => ({
    ...twin,
    links: study.links.filter((link) => ends.has(link.name)).map((link) => ({ ...ends.get(link.name), up: true, utilization: link[key] })),
  });
  showMaps(['With nothing failed', scene('utilization')], ['Each link under its own worst failure', scene('worst_utilization')]);
  fill($('worst-cases'),
    h('p.quiet', `Before any upgrade, and with ${steered ? 'the steering that is installed now' : 'no steering, as none is installed'}.`),
    worstCaseTable(study.links, query, question, steered ? study.links_without_steering : []));
}

function draw({ query, answer: study, twin, old, refused }) {
  form.show(query, refused);
  showTarget(query, study);
  showReplan(query);
  $('study').hidden = !study;
  $('study').classList.toggle('old', old);
  if (!study) return;
  fill($('verdict'), verdict(study, query));
  fill($('growth'), growth(study, query));
  fill($('upgrades'), upgrades(study, query), cuts(study.cuts, query));
  showWorstCases(study, twin, query);
}

export const showCapacity = () => question.follow();
