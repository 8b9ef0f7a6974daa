import { download } from './api.js';
import { pairButton } from './choice.js';
import { $, fill, h, leftOut, table } from './dom.js';
import { Matrix } from './matrix.js';
import { tell } from './orders.js';
import { state } from './state.js';
import { loss, rate, seconds, sentence } from './units.js';

const listed = 15;
const matrices = [
  { title: 'Delay', key: 'delay_s', format: seconds, least: 1e-9 },
  { title: 'Jitter, on a log scale', key: 'jitter_s', format: seconds, least: 1e-9, decades: 3 },
  { title: 'Loss', key: 'loss', format: loss, least: 0.001 },
].map((figure) => new Matrix($('matrices'), figure));
let shown;

function gridOf(flows, nodes) {
  const inOrder = (end) => {
    const used = new Set(flows.map((flow) => flow[end]));
    return nodes.map((node) => node.name).filter((name) => used.has(name));
  };
  const [sources, destinations] = [inOrder('from'), inOrder('to')];
  const [row, column] = [sources, destinations].map((names) => new Map(names.map((name, i) => [name, i])));
  return { sources, destinations, cells: new Map(flows.map((flow) => [row.get(flow.from) * destinations.length + column.get(flow.to), flow])) };
}

function draw() {
  const { flows: all, nodes, classes } = shown = state.twin;
  const wanted = $('class').value;
  fill($('class'), classes.map(({ name }) => h('option', { value: name }, name)));
  // The last class is the one of unmarked traffic.
  const kind = classes.find(({ name }) => name === wanted) ?? classes.findLast(({ name }) => all.some((flow) => flow.class === name)) ?? classes[0];
  $('class').value = kind.name;
  const flows = all.filter((flow) => flow.class === kind.name);
  const grid = gridOf(flows, nodes);
  matrices.forEach((matrix) => matrix.show(grid));

  const held = (value, target, format) => (target && value > target ? h('span.bad', `${format(value)}, over ${format(target)}`) : format(value));
  const lost = (flow) => Math.round(flow.loss * 1e4);
  const worst = flows.sort((a, b) => lost(b) - lost(a) || b.delay_s - a.delay_s).slice(0, listed);
  fill($('worst-flows'), h('h2', 'The flows that fare worst'),
    table(['Flow', 'Rate#', 'Delay#', 'Jitter#', 'Loss#'], worst.map((flow) => [
      pairButton(flow), `${flow.estimated ? '≈ ' : ''}${rate(flow.rate_bps)}`,
      held(flow.delay_s, kind.max_delay_s, seconds), seconds(flow.jitter_s), held(flow.loss, kind.max_loss, loss),
    ])),
    leftOut(listed, flows.length), worst.some((flow) => flow.estimated) && h('p.quiet', '≈ marks a rate that is estimated from the links’ counters.'));
}

$('class').onchange = draw;
$('download').onclick = () => download('twin/forecast.csv', 'forecast.csv').catch((error) => tell('notice', sentence(error.message)));

export function showFlows() {
  if (state.twin !== shown) draw();
}
