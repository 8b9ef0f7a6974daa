import { get, Refusal } from './api.js';
import { changeTable, figureTable, flowName, peak } from './changes.js';
import { $, button, fill, h, leftOut, list, suggest, table } from './dom.js';
import { twoMaps } from './map.js';
import { state } from './state.js';
import { count, loss, rate, seconds, sentence } from './units.js';

const ranked = 25;
const showMaps = twoMaps($('answer-maps'));
const words = {
  fail_link: 'fails', fail_node: 'fails', fail_risk: 'fails', fail_member: 'loses a member',
  drain_link: 'is drained', drain_node: 'is drained', cost_out: 'is costed out', cost_out_node: 'is costed out',
};
// scenario is a list of the query's [key, value].
let scenario = [];
let pending;

function describe([key, value]) {
  if (key === 'scale') return `traffic × ${value}`;
  return key === 'capacity' ? value.replace(/=(?!.*=)/, ' carries ') : `${value} ${words[key]}`;
}

// put asks one question at a time. It returns nothing if that failed, or gave way to another.
async function put(path, query, patience) {
  pending?.abort();
  const { signal } = pending = new AbortController();
  fill($('asking'), h('p.call', patience));
  try {
    const answer = await get(path, query, signal);
    fill($('asking'));
    return answer;
  } catch (error) {
    if (!signal.aborted) fill($('asking'), h('p.notice', error instanceof Refusal ? sentence(error.message) : 'The controller did not answer.'));
    return undefined;
  }
}

function showAnswer(answer, twin) {
  const { now, without_plan: without, with_plan: planned } = answer;
  const looping = (outcome, when) => outcome.loops.length > 0 && h('p.bad', `${when}, traffic to ${outcome.loops.join(', ')} would loop.`);
  fill($('answer'), h('h2', `If ${scenario.map(describe).join(', and ')}`),
    figureTable([['Now', now], ['Without a new plan', without], ['With one', planned]]),
    looping(without, 'Until our routes are repaired'), looping(planned, 'Even with the plan'),
    answer.reason && h('p', `${answer.changes.length ? `The plan has ${count(answer.changes.length, 'change')}` : 'There would be no change'}: ${answer.reason}.`));
  const ends = new Map(twin.links.map((link) => [link.name, link]));
  const silent = new Set(scenario.filter(([key]) => key === 'fail_node').map(([, name]) => name));
  const scene = ({ links }) => ({ ...twin, silent, links: links.filter((link) => ends.has(link.name)).map((link) => ({ ...ends.get(link.name), ...link })) });
  showMaps(['Without a new plan', scene(without)], ['With a new plan', scene(planned)]);
  const hurt = (title, { hurt: flows }) => h('div', h('h3', title), flows.length === 0 ? h('p.quiet', 'None.') : table(['Flow', 'Loss#', 'Delay#'], flows.map((flow) => [
    flowName(flow), `${loss(flow.loss_before)} → ${loss(flow.loss)}`, `${seconds(flow.delay_before_s)} → ${seconds(flow.delay_s)}`,
  ])));
  fill($('answer-details'), h('div.halves', hurt('Flows hurt most, without a new plan', without), hurt('With a new plan', planned)),
    changeTable(answer.changes), answer.warnings.length > 0 && [h('h3', 'Bear in mind'), list(answer.warnings)]);
}

async function forecast(next) {
  scenario = next;
  fill($('scenario'), scenario.map((part) => button(`${describe(part)} ✕`, () => forecast(scenario.filter((other) => String(other) !== String(part))))));
  $('answer-card').hidden = true;
  if (scenario.length === 0) {
    pending?.abort();
    fill($('asking'));
    return;
  }
  const { twin } = state;
  const answer = await put('whatif', scenario, 'Forecasting, and making a plan…');
  if (!answer) return;
  $('answer-card').hidden = false;
  showAnswer(answer, twin);
}

export function askWhatIf(key, value) {
  location.hash = 'whatif';
  scrollTo(0, 0);
  forecast([[key, value]]);
}

$('rank').onclick = async () => {
  const ranking = await put('whatif/failures', undefined, 'Failing each link and each node in turn…');
  if (!ranking) return;
  $('ranking').hidden = false;
  fill($('ranking'), h('h2', 'Single failures, the worst first'),
    h('p.quiet', 'Harm is the traffic with no path, plus each link’s load beyond its capacity, before any new plan. Choose one to see what a plan would do.'),
    table(['Failure of', 'Kind', 'Harm#', 'Peak#', 'On link', 'Loss#', 'Mean delay#', 'With no path#', 'Its own traffic#', 'Loops to'], ranking.failures.slice(0, ranked).map((failure) => [
      button(failure.name, () => askWhatIf(`fail_${failure.kind}`, failure.name), 'name', `${failure.kind} ${failure.name}`), failure.kind,
      rate(failure.harm_bps), peak(failure.peak_utilization), failure.busiest_link,
      loss(failure.forecast ? failure.loss : null), seconds(failure.mean_delay_s || null),
      rate(failure.unrouted_bps), failure.kind === 'node' && rate(failure.own_bps), failure.loops.join(', '),
    ])),
    leftOut(ranked, ranking.failures.length), list(ranking.warnings));
  $('ranking').scrollIntoView({ block: 'nearest' });
};

const kind = () => $('ask-kind').value;

function shapeForm() {
  const [name, value] = [$('ask-name'), $('ask-value')];
  name.hidden = name.disabled = kind() === 'scale';
  value.hidden = value.disabled = kind() !== 'scale' && kind() !== 'capacity';
  name.required = value.required = true;
  name.placeholder = kind().endsWith('node') ? 'a node' : 'a link';
  value.placeholder = kind() === 'scale' ? '1.5' : 'to, as 40G';
  name.value = value.value = '';
}

$('ask-kind').onchange = shapeForm;
shapeForm();
suggest($('ask-name'), () => state.twin[kind().endsWith('node') ? 'nodes' : 'links'].map((part) => part.name));
$('ask').onsubmit = (event) => {
  event.preventDefault();
  const [name, typed] = [$('ask-name').value, $('ask-value').value.trim()];
  const value = { scale: typed, capacity: `${name}=${typed}` }[kind()] ?? name;
  const replaced = ([key, old]) => key === kind() && (key === 'scale' || old === value || (key === 'capacity' && old.startsWith(`${name}=`)));
  forecast([...scenario.filter((part) => !replaced(part)), [kind(), value]]);
  shapeForm();
};

export function showWhatIf() {}
