// How right the forecasts have been: their mean error, and how often their intervals held what was measured.
import { h, table } from './dom.js';
import { count, intervalNote, percent } from './units.js';

// A loss under this shows as none, and so it is taken for none.
const leastLoss = 5e-5;

const mean = (values) => (values.length > 0 ? values.reduce((sum, value) => sum + value, 0) / values.length : undefined);

const inPoints = (digits) => (error) => `${(100 * error).toFixed(digits)}\u00a0points`;
const inPercent = (error) => `${(100 * error).toFixed(error < 0.01 ? 2 : 1)}%`;

// score holds one of a chart's series against its measurements.
function score(points, { of = 'predicted', relative = false, least = 0 } = {}) {
  const compared = points.filter((point) => point[of] != null && point.measured != null);
  const noticed = (value) => (value < least ? 0 : value);
  const held = ({ low, measured, high }) => noticed(low) <= noticed(measured) && noticed(measured) <= noticed(high);
  const unit = (point) => (relative ? point.measured : 1);
  const bounded = compared.filter((point) => of === 'predicted' && point.high != null);
  return {
    times: compared.length,
    error: mean(compared.map((point) => Math.abs(point[of] - point.measured) / unit(point))),
    held: mean(bounded.map(held)),
    margin: mean(bounded.map((point) => (point.margin ?? 0) / unit(point))),
    width: mean(bounded.map((point) => (point.high - point.low) / unit(point))),
  };
}

const remark = (text) => h('div.quiet.small', text);

// A measurement that chance moves by more than the interval's reach would miss even the interval of a perfect forecast.
const coverage = (format, { held, width, margin }) => (margin > width / 2
  ? ['cannot be told', remark(`chance moves the measurement by up to ${format(margin)}`)]
  : [percent(held), width != null && remark(`it is ${format(width)} wide`)]);

const row = (name, against, format, scored, unit = 'cycle') => scored.error != null &&
  [[name, remark(`against ${against}, over ${count(scored.times, unit)}`)], format(scored.error), coverage(format, scored)];

export function accuracyOf({ peaks, losses, delays, byFlow = {} }) {
  const ofFlows = (key) => ({ times: byFlow.cycles, error: byFlow[`${key}_error`], held: byFlow[`${key}_interval_held`] });
  return [
    h('h2', 'How right the forecasts have been'),
    table(['Forecast', 'Mean error#', 'Within its interval#'], [
      row('Peak utilisation', 'the links’ counters', inPoints(1), score(peaks)),
      row('The peak that a plan promised', 'the next counters', inPoints(1), score(peaks, { of: 'promised' }), 'plan'),
      row('Loss', 'the drop counters', inPoints(2), score(losses, { least: leastLoss })),
      row('Mean delay', 'the lab’s packets', inPercent, score(delays, { relative: true })),
      row('Each flow’s delay', 'probes', inPercent, ofFlows('delay')),
      row('Each flow’s loss', 'probes and drop counters', inPoints(2), ofFlows('loss')),
    ].filter(Boolean)),
    h('p.quiet', intervalNote, ' Loss is a share of packets, and points are percentage points.'),
  ];
}
