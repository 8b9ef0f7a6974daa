// Capacity: how far traffic can grow, what to upgrade and what steering saves, as twinroute capacity says it of a file.
import { bearInMind, label, peak, stacked } from './cells.js';
import { change } from './choice.js';
import { firstOf } from './cut.js';
import { $, button, fill, h, tab } from './dom.js';
import { twoMaps } from './map.js';
import { followTarget, Question, without } from './question.js';
import { failureButton, worstCaseTable } from './ranking.js';
import { ScenarioForm, supposing } from './scenario.js';
import { installed } from './totals.js';
import { clock, count, percent, rate, sentence } from './units.js';

const patience = {
  none: 'Trying each failure in turn…',
  quick: 'Trying plans. This can take a few minutes, since it leaves time for the controller.',
  full: 'Trying more plans. This can take ten minutes, since it leaves time for the controller.',
};

// Plans cost the controller much work, so none is tried until someone asks.
function requestOf(address) {
  const query = without(address, ['all']);
  if (!query.has('search')) query.set('search', 'none');
  const subject = String(without(query, ['search', 'replan']));
  return { path: 'capacity', query, subject, patience: patience[query.get('search')] };
}

const question = new Question({ view: 'capacity', status: $('studying'), requestOf, draw });
const settings = ['target_utilization', 'search', 'replan', 'all'];
const form = new ScenarioForm($('suppose'), question, { offered: ['Traffic', 'Links'], settings });
const showTarget = followTarget($('capacity-target'));
const showMaps = twoMaps($('study-maps'));

// left rounds down, so that it promises no more than there is.
function left(growth) {
  if (growth === null) return 'no limit';
  const whole = Math.floor(100 * growth + 1e-6);
  return whole < 0 ? h('span.bad', `−${-whole}%`) : `+${whole}%`;
}

const isSteered = (study) => study.plans > 0;

function verdict(study, query) {
  const scenario = supposing(query);
  const [headline, ...rest] = study.verdict.map(sentence);
  return [
    h('h2', scenario ? `Capacity if ${scenario}` : `Capacity for the traffic of ${clock(study.seen)}`),
    h('p.verdict', headline),
    rest.length > 0 && h('p', rest.join(' ')),
    !query.has('at') && h('p.quiet', 'This is the traffic of one moment. For the busy hour, add the traffic expected at that time.'),
    steeringChoice(study),
    bearInMind(study.warnings),
  ];
}

const steerings = {
  hold: {
    title: 'With one plan for all failures',
    meaning: 'With steering, one resilient plan is installed beforehand. It holds through each failure, even with the controller dead.',
  },
  replan: {
    title: 'With a new plan after each', replan: true,
    meaning: 'With steering, the controller makes a new plan after each failure. Links may pass the target until that plan is in.',
  },
};

function steeringChoice(study) {
  const choice = ([name, { title, replan }]) =>
    tab(title, isSteered(study) && study.steering === name, () => change({ search: 'quick', replan }));
  const longer = study.search === 'quick'
    ? button('Search longer', () => change({ search: 'full' })) : 'The command twinroute capacity can search longer.';
  return [
    h('div.row.modes', h('b', 'What would steering save?'), Object.entries(steerings).map(choice)),
    isSteered(study) && h('p', steerings[study.steering].meaning),
    isSteered(study) && !study.complete &&
      h('p', `The search stopped after ${count(study.plans, 'plan')}. Its upgrades are enough, but steering may save more. `, longer),
  ];
}

function growth(study, query) {
  const row = (key, when, advice, how) => [
    [h('b', when), `, ${how}`], left(advice[key].growth_to_target), left(advice[key].growth_to_full), peak(advice[key].peak_utilization),
    label(advice[key].busiest_link), key === 'any_failure' && failureButton(advice[key].failure, query),
  ];
  const rows = [['nothing_failed', 'Nothing failed'], ['any_failure', 'Any single failure']].flatMap(([key, when]) => [
    row(key, when, study.without_steering, 'IGP alone'), isSteered(study) && row(key, when, study.with_steering, 'with steering'),
  ]).filter(Boolean);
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

const addition = (link) => (link.members ? `add ${count(link.new_members - link.members, 'member')}` : `to ${rate(link.new_capacity_bps)}`);

function upgrades(study, query) {
  const advices = isSteered(study) ? [study.without_steering, study.with_steering] : [study.without_steering];
  const byLink = (list) => new Map(list.map((upgrade) => [upgrade.link, upgrade]));
  const sides = advices.map((advice) => byLink(advice.upgrades));
  const either = [...byLink(advices.flatMap((advice) => advice.upgrades)).values()];
  either.sort((a, b) => b.worst_utilization - a.worst_utilization);
  if (either.length === 0) return undefined;
  const [listed, more] = firstOf('upgrades', either);
  const advised = (upgrade) => (upgrade ? h('b', bothWays(upgrade, addition)) : h('span.quiet', 'leave as it is'));
  const total = (title, figure) => [h('b', title), '', '', '', ...advices.map(figure)];
  return [
    h('h2', `Upgrades that keep every link at or under ${percent(study.target_utilization)} through any single failure`),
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
  const [listed, more] = firstOf('cuts', all);
  return [
    h('h2', 'Failures that cut traffic off'),
    h('p.quiet', 'No upgrade helps where traffic is left with no path. That takes a new link.'),
    stacked(['If this fails', 'With no path#'], listed.map((one) => [failureButton(one, query), h('span.bad', rate(one.unrouted_bps))])),
    more,
  ];
}

function showWorstCases(study, twin, query) {
  const steered = installed(twin, 'detours') + installed(twin, 'routes') > 0;
  const cases = new Map(study.links.map((link) => [link.name, link]));
  const links = (key) => [...twin.links, ...study.added_links]
    .map((link) => ({ ...link, up: cases.has(link.name), utilization: cases.get(link.name)?.[key] ?? 0 }));
  const { upgrades: advised } = isSteered(study) ? study.with_steering : study.without_steering;
  const marks = {
    marked: new Set(advised.flatMap((upgrade) => [upgrade.link, upgrade.reverse?.link])),
    markedAs: `to upgrade, with ${isSteered(study) ? 'steering' : 'the IGP alone'}`,
  };
  showMaps(['With nothing failed', { ...twin, links: links('utilization'), ...marks }],
    ['Each link under its own worst failure', { ...twin, links: links('worst_utilization') }]);
  fill($('worst-cases'),
    h('p.quiet', `Before any upgrade, and with ${steered ? 'the steering that is installed now' : 'no steering, as none is installed'}.`),
    worstCaseTable(study.links, query, steered ? study.links_without_steering : []));
}

function draw({ query, answer: study, twin, old, refused }) {
  form.show(query, refused);
  showTarget(query, study);
  $('study').hidden = !study;
  $('study').classList.toggle('old', old);
  if (!study) return;
  fill($('verdict'), verdict(study, query));
  fill($('growth'), growth(study, query));
  fill($('upgrades'), upgrades(study, query), cuts(study.cuts, query));
  showWorstCases(study, twin, query);
}

export const showCapacity = () => question.follow();
