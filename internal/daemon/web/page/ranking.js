// All single failures on top of a scenario, the worst first, and each link's worst case.
import { bearInMind, failureName, label, peak, stacked } from './cells.js';
import { firstOf } from './cut.js';
import { $, button, fill, h } from './dom.js';
import { loadBar } from './load.js';
import { askWhatIf, partsOf, supposing, withPart } from './scenario.js';
import { count, loss, named, rate, seconds } from './units.js';

// failureButton leads to the forecast of a failure on top of a query's scenario.
export function failureButton(failure, query) {
  if (failure.kind === 'none') return 'nothing';
  const next = withPart(partsOf(query), [`fail_${failure.kind}`, failure.name]);
  return button(failureName(failure), () => askWhatIf(next), 'name.label', String(next));
}

const headings = ['If this fails', 'Harm#', 'Peak#', 'On link', 'Loss#', 'Lost with the node#', 'With no path#', 'Mean delay#', 'Loops to'];

const lost = (traffic) => traffic > 0 && h('span.bad', rate(traffic));

function figuresOf(failure) {
  const forecast = (text) => (failure.forecast ? text : h('span.quiet', 'not forecast'));
  return [
    lost(failure.harm_bps) || 'none',
    peak(failure.peak_utilization), label(failure.busiest_link),
    forecast(loss(failure.loss)), lost(failure.own_bps), lost(failure.unrouted_bps),
    forecast(seconds(failure.mean_delay_s || null)), failure.loops.length > 0 && label(failure.loops.map(named).join(', ')),
  ];
}

function failureTable(ranking, query) {
  const [failures, more] = firstOf('failures', ranking.failures);
  const intact = { ...ranking.now, harm_bps: ranking.harm_bps, busiest_link: ranking.busiest_link, own_bps: 0, loops: [], forecast: true };
  const element = stacked(headings, [
    [h('b', 'Nothing fails'), ...figuresOf(intact)],
    ...failures.map((failure) => [failureButton(failure, query), ...figuresOf(failure)]),
  ]);
  element.querySelector('tbody tr').classList.add('reference');
  return [element, more];
}

// worstCaseTable may also get each link's worst case with no steering.
export function worstCaseTable(all, query, unsteered = []) {
  const [links, more] = firstOf('links', all);
  const igp = new Map(unsteered.map((link) => [link.name, link.worst_utilization]));
  const rows = links.map((link) => [
    label(link.name), loadBar(link.utilization), loadBar(link.worst_utilization),
    link.worst_utilization > link.utilization + 1e-6 ? failureButton(link.worst_failure, query) : h('span.quiet', 'no failure adds to it'),
    igp.has(link.name) && peak(igp.get(link.name)),
  ]);
  return [stacked(['Link', 'Nothing failed#', 'Worst case#', 'If this fails', 'Worst case with the IGP alone#'], rows), more];
}

export function showRanking({ answer: ranking, query }) {
  const scenario = supposing(query);
  fill($('ranking'),
    h('h2', `${count(ranking.failures.length, 'single failure')}, the worst first${scenario && `, if ${scenario}`}`),
    h('p.quiet', 'Harm is the traffic with no path, plus each link’s load beyond its capacity, before any new plan. ',
      'Choose a failure to see what a plan would do.'),
    ranking.own_bps > 0 && h('p.bad', `${rate(ranking.own_bps)} is lost with the scenario’s failed nodes, besides what each row says.`),
    failureTable(ranking, query),
    bearInMind(ranking.warnings),
    h('h2', 'Each link’s worst case'),
    worstCaseTable(ranking.links, query));
}
