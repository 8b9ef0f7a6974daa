// Forecast against measurement, over the last cycles.
import { accuracyOf } from './accuracy.js';
import { newChart } from './chart.js';
import { $, fill, h } from './dom.js';
import { countedLoss, loss, packetLoss, percent, seconds } from './units.js';

const figures = [
  { title: 'Peak utilisation', key: 'peak_utilization', format: percent, least: 1, measured: (point) => point.measured.peak_utilization },
  {
    title: 'Loss', key: 'loss', ends: ['loss_low', 'loss_high'], format: loss, least: 0.001,
    tick: (y) => `${Number((100 * y).toPrecision(3))}%`, measured: (point) => packetLoss(point.measured),
  },
  {
    title: 'Mean delay', key: 'mean_delay_s', ends: ['delay_low_s', 'delay_high_s'], format: seconds, least: 1e-6,
    measured: (point) => point.packet_delay_s ?? point.measured.probe_delay_s,
  },
];
let shown = [];

for (const figure of figures) {
  figure.chart = newChart(figure);
  figure.note = h('p.quiet');
  $('trend').append(h('div.card', h('h3', figure.title), figure.chart.element, figure.note));
}

// Where the predictor failed, a point has its loads but no delay, and its loss means nothing.
function pointOf(point, { key, ends: [low, high] = [], measured }) {
  const known = (forecast) => (key === 'peak_utilization' || forecast?.mean_delay_s > 0 ? forecast : undefined);
  const forecast = known(point.predicted);
  return {
    time: Date.parse(point.time), first: point.first, measured: measured(point), promised: known(point.promised)?.[key],
    predicted: forecast?.[key], low: forecast?.interval?.[low], high: forecast?.interval?.[high],
  };
}

function delayNote(last) {
  if (!last || last.packet_delay_s) return '';
  if (last.measured.probe_delay_s) return 'Measured is the probes’ mean, in which every pair of nodes counts the same.';
  return 'No device sends probes, so delay is not measured.';
}

const lossNote = (last) => (last && packetLoss(last.measured) == null
  ? `Some drops are counted only in bits, so they cannot be set against the forecast. They are ${countedLoss(last.measured)}.` : '');

// byFlow is the status's accuracy, if it has any.
export function showTrend(points, byFlow) {
  if (points === shown) return;
  shown = points;
  $('trends').hidden = points.length === 0;
  const [peaks, losses, delays] = figures.map((figure) => points.map((point) => pointOf(point, figure)));
  [peaks, losses, delays].forEach((series, i) => figures[i].chart.show(series));
  figures[1].note.textContent = lossNote(points.at(-1));
  figures[2].note.textContent = delayNote(points.at(-1));
  // The probes' mean is weighted otherwise than the forecast's, so only a lab's packets can say how right that was.
  const ofPackets = delays.map((one, i) => ({ ...one, margin: points[i].packet_delay_margin_s }))
    .filter((_, i) => points[i].packet_delay_s);
  fill($('accuracy'), accuracyOf({ peaks, losses, delays: ofPackets, byFlow }));
}
