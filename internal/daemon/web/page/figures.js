// The table that sets forecasts and measurements side by side, for a decision or a what-if.
import { failureName, peak } from './cells.js';
import { h, table } from './dom.js';
import { countedLoss, intervalNote, loss, percent, rate, seconds, share, span } from './units.js';

const beneath = (text) => text && h('small', text);

const interval = (format, low, high) => high > 0 && beneath(span(format, low, high));

// What the devices counted has fewer figures than a forecast.
const isForecast = (figures) => 'flows_off_target' in figures;

function lostWithNode({ own_bps: own, traffic_bps: rest }) {
  return own > 0 ? [h('span.bad', rate(own)), beneath(`${share(own / (own + rest))} of all traffic`)] : 'none';
}

const longestInCell = 24;

function worstFailure(figures, withName) {
  const worst = figures.worst_failure;
  if (!worst) return isForecast(figures) ? h('small', 'not worked out') : '–';
  return [peak(worst.peak_utilization), withName && beneath(`if ${failureName(worst)} fails`)];
}

// worstFailureLines name the failures under the table, where they would not fit its columns.
function worstFailureLines(columns) {
  const known = columns.filter(([, figures]) => figures.worst_failure);
  return [...Map.groupBy(known, ([, figures]) => failureName(figures.worst_failure))].map(([name, sides]) =>
    h('p', `The worst failure (${sides.map(([title]) => title.toLowerCase()).join('; ')}) is that of ${name}.`));
}

// figureTable has a column for each [title, figures] that has any.
export function figureTable(sides) {
  const columns = sides.filter(([, figures]) => figures);
  if (columns.length === 0) return false;
  const all = columns.map(([, figures]) => figures);
  const any = (key) => all.some((figures) => figures[key]);
  const row = (name, format) => [name, ...all.map(format)];
  const forecasts = all.filter(isForecast);
  const withFailures = forecasts.length > 1 || any('worst_failure');
  const namesFit = all.every((f) => (f.worst_failure?.name.length ?? 0) <= longestInCell);
  const element = table(['Figure', ...columns.map(([title]) => `${title}#`)], [
    row('Peak utilisation', (f) => peak(f.peak_utilization)),
    any('coming_peak') && row('Peak as traffic varies', ({ coming_peak: coming }) => (coming
      ? [peak(coming.mean), beneath(`1 in 20 over ${percent(coming.high)}`)] : '–')),
    any('own_bps') && row('Lost with the node', lostWithNode),
    row(any('own_bps') ? 'Loss of the other traffic' : 'Loss', (f) => [
      isForecast(f) ? loss(f.loss) : countedLoss(f), interval(loss, f.interval?.loss_low, f.interval?.loss_high),
    ]),
    any('unrouted_bps') && row('With no path', (f) => (f.unrouted_bps > 0 ? h('span.bad', rate(f.unrouted_bps)) : rate(f.unrouted_bps))),
    any('mean_delay_s') && row('Mean delay', (f) => [
      seconds(f.mean_delay_s || null), interval(seconds, f.interval?.delay_low_s, f.interval?.delay_high_s),
    ]),
    any('flows_off_target') && row('Flows off target', (f) => String(f.flows_off_target ?? '–')),
    withFailures && row('Peak after the worst single failure', (f) => worstFailure(f, namesFit)),
  ].filter(Boolean));
  const notes = [
    any('interval') && intervalNote,
    forecasts.some((f) => f.worst_failure?.peak_utilization < f.peak_utilization - 0.005) &&
      'A failure can lower the peak by cutting traffic off. The ranking under What if counts that as harm.',
    withFailures && forecasts.some((f) => !f.worst_failure) &&
      'The worst failure is not worked out for urgent changes and undoings, or on large networks. What if can rank all failures.',
  ].filter(Boolean);
  return h('div.even', element, !namesFit && worstFailureLines(columns), notes.length > 0 && h('p.quiet', notes.join(' ')));
}
