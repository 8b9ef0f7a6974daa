// The forecast for every flow: heat maps of one class, and the flows of any class that fare worst.
import { amend } from './address.js';
import { download, explain, get } from './api.js';
import { chosen, pairButton, withFields } from './choice.js';
import { cut, limitOf } from './cut.js';
import { $, fill, h, table } from './dom.js';
import { classTag, flowRate } from './lists.js';
import { Matrix } from './matrix.js';
import { state } from './state.js';
import { bare, count, intervalNote, loss, named, number, seconds, span } from './units.js';

const listed = 15;
const matrices = [
  { title: 'Delay', key: 'delay_s', format: seconds, least: 1e-9 },
  { title: 'Jitter, on a log scale', key: 'jitter_s', format: seconds, least: 1e-9, decades: 3 },
  { title: 'Loss', key: 'loss', format: loss, least: 0.001 },
].map((figure) => new Matrix($('matrices'), figure));
let shown = {};

function figureCell(format, value, target, low, high) {
  if (value == null) return h('span.bad', 'nothing arrives');
  const over = target > 0 && value > target;
  return [
    h(over ? 'span.bad' : 'span', format(value)),
    over && h('div.bad.small', `target ${format(target)}`),
    high > 0 && h('div.quiet.small', span(format, low, high)),
  ];
}

function worstRow(flow, twin) {
  const { interval = {} } = flow;
  const kind = twin.classes.find(({ name }) => name === flow.class);
  return [
    [pairButton(flow), classTag(flow.class, twin), h('div.quiet.small', flowRate(flow))],
    figureCell(seconds, flow.delay_s, kind?.max_delay_s, interval.delay_low_s, interval.delay_high_s),
    seconds(flow.jitter_s),
    figureCell(loss, flow.loss, kind?.max_loss, interval.loss_low, interval.loss_high),
  ];
}

function targetsNote(classes) {
  const missing = classes.filter((kind) => kind.flows_off_target > 0);
  const tally = (kind) => `${number(kind.flows_off_target)} of ${count(kind.flow_count, `${named(kind.name)} flow`)}`;
  if (missing.length > 0) return h('p.bad', `Off target: ${missing.map(tally).join(', ')}.`);
  return classes.some((kind) => kind.max_delay_s || kind.max_loss) && h('p', 'Every flow meets the targets of its class.');
}

function showWorst({ flows, count: total }, twin) {
  fill($('worst-flows'), h('h2', 'The flows that fare worst'), targetsNote(twin.classes),
    total === 0 && h('p.quiet', 'There is no such flow.'),
    total > 0 && table(['Flow', 'Delay#', 'Jitter#', 'Loss#'], flows.map((flow) => worstRow(flow, twin))),
    cut('flows', total, listed),
    h('p.quiet', twin.classes.length > 1 && 'All classes are listed, and the flows that are off target come first. ',
      flows.some((flow) => flow.interval) && `${intervalNote} `,
      flows.some((flow) => flow.estimated) && '≈ marks a rate that is estimated from the links’ counters.'));
}

function showMatrices(answer, className) {
  const grouped = answer.sources_per_row * answer.destinations_per_column > 1;
  const crowded = Math.max(answer.sources.length, answer.destinations.length) > 30;
  $('matrices').hidden = answer.sources.length === 0;
  fill($('matrix-note'), answer.sources.length === 0 && `No flow of the class ${named(className)} fits.`,
    grouped && `Each cell shows the worst flow from ${count(answer.sources_per_row, 'node')} to ` +
      `${count(answer.destinations_per_column, 'node')}. `,
    crowded && 'Only some rows and columns are named. Type part of a name under From or To for a closer look.');
  matrices.forEach((matrix) => matrix.show(answer, className));
}

function showForm(fields, twin, className) {
  fill($('class'), twin.classes.map(({ name }) => h('option', { value: name }, named(name))));
  $('class').value = className;
  for (const key of ['from', 'to']) {
    if (document.activeElement !== $(`flows-${key}`)) $(`flows-${key}`).value = fields[key] ?? '';
  }
}

export async function showFlows() {
  const { twin } = state;
  const fields = chosen();
  if (twin === shown.twin && location.hash === shown.hash) return;
  const wanted = shown = { twin, hash: location.hash };
  // The last class is the one of unmarked traffic.
  const usual = twin.classes.findLast((kind) => kind.flow_count) ?? twin.classes[0];
  const { name } = twin.classes.find((kind) => kind.name === fields.class) ?? usual;
  showForm(fields, twin, name);
  const filter = { from_contains: fields.from ?? '', to_contains: fields.to ?? '' };
  try {
    const [answer, worst] = await Promise.all([
      get('twin/matrices', { ...filter, class: name }), get('twin/flows/worst', { ...filter, limit: limitOf('flows', listed) }),
    ]);
    if (shown !== wanted) return;
    const unknown = fields.class && fields.class !== name;
    showNotice(unknown && `There is no class “${named(fields.class)}”, so the heat maps show ${named(name)}.`);
    showMatrices(answer, name);
    showWorst(worst, twin);
  } catch (error) {
    wanted.twin = null;
    if (shown === wanted) showNotice(explain(error));
  }
}

function showNotice(text) {
  fill($('flows-notice'), text && h('p.notice', text));
}

function pick(fields) {
  amend('flows', withFields(fields));
  showFlows();
}

let typing;

$('flows-from').oninput = $('flows-to').oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    if ($('view-flows').checkVisibility()) pick({ from: bare($('flows-from').value), to: bare($('flows-to').value) });
  }, 250);
};
$('class').onchange = () => pick({ class: $('class').value });
$('download').onclick = () => download('twin/forecast.csv?bom=true', 'forecast.csv')
  .catch((error) => showNotice(explain(error)));
