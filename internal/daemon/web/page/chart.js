// One figure against time, as SVG. The style sheet gives the colours, so a change of theme needs no redrawing.
import { h } from './dom.js';
import { svg } from './svg.js';
import { multiples, timeline } from './timeline.js';
import { clock, span } from './units.js';

const height = 170;
const margin = { top: 8, right: 28, bottom: 24, left: 58 };
const series = ['measured', 'predicted', 'promised'];

// valueTicks are 1, 2 or 5 times a power of ten apart.
function valueTicks(top) {
  const power = 10 ** Math.floor(Math.log10(top / 5));
  return multiples(power * [1, 2, 5, 10].find((times) => top / (times * power) <= 5), 0, top);
}

// trace leaves a gap where a value is missing. A stroke of no length is a dot, which is all that a promise is.
function trace(run, name, x, y) {
  return run.map((point, i) => {
    if (point[name] == null) return '';
    const at = `${x(point).toFixed(1)},${y(point[name]).toFixed(1)}`;
    return name !== 'promised' && run[i - 1]?.[name] != null ? `L${at}` : `M${at}h0`;
  }).join('');
}

// band has a shape between each two neighbours that both have an interval.
function band(run, x, y) {
  const corner = (point, end) => `${x(point).toFixed(1)},${y(point[end]).toFixed(1)}`;
  return run.map((point, i) => {
    const before = run[i - 1];
    if (point.high == null || before?.high == null) return '';
    return `M${corner(before, 'low')}L${corner(before, 'high')}L${corner(point, 'high')}L${corner(point, 'low')}Z`;
  }).join('');
}

function legendOf(point, format) {
  const sample = (name, d) => svg('svg', { width: 20, height: 10 }, svg('path', { class: name, d }));
  const entry = (name, d, text, value) => h('span', sample(name, d), `${text} `, h('b', value));
  return [
    h('span', 'at ', h('b', clock(point.time)), point.first && ' (the controller had just started)'),
    entry('measured', 'M2,5h16', 'measured', format(point.measured)),
    entry('predicted', 'M2,5h16', 'forecast', format(point.predicted)),
    point.high != null && entry('band', 'M2,0h16v10h-16Z', 'interval', span(format, point.low, point.high) || format(point.high)),
    point.promised != null && entry('promised', 'M10,5h0', 'promised', format(point.promised)),
  ].filter(Boolean);
}

// newChart takes points of {time, first, measured, predicted, low, high, promised}. Its axis reaches to at least `least`.
// The legend gives the values of the point under the pointer, or the one that the arrow keys chose, or else the latest.
export function newChart({ title, format, tick = format, least }) {
  const label = `${title} over time. The left and right arrow keys choose a time.`;
  const picture = svg('svg', { role: 'img', tabindex: 0, 'aria-label': label });
  const cursor = svg('path', { class: 'cursor' });
  const legend = h('div.legend');
  const bottom = height - margin.bottom;
  let points = [];
  let chosenTime = null;
  let x = () => 0;

  const nearest = (distance) => points.reduce((best, point) => (distance(point) < distance(best) ? point : best), points.at(-1));
  const chosen = () => (chosenTime == null ? points.at(-1) : nearest((point) => Math.abs(point.time - chosenTime)));

  function choose(time) {
    chosenTime = time;
    const point = chosen();
    if (!point) return;
    cursor.setAttribute('d', time == null ? '' : `M${x(point)},${margin.top}V${bottom}`);
    legend.replaceChildren(...legendOf(point, format));
  }

  function draw() {
    const width = picture.clientWidth - margin.left - margin.right;
    if (width <= 0 || points.length === 0) return;
    const { runs, place, ticks, breaks } = timeline(points, margin.left, width);
    const top = 1.1 * Math.max(least, ...points.flatMap((point) => [...series, 'high'].map((name) => point[name] ?? 0)));
    const y = (value) => bottom - (bottom - margin.top) * value / top;
    x = place;
    picture.replaceChildren(
      ...valueTicks(top).flatMap((value) => [
        svg('path', { class: 'rule', d: `M${margin.left},${y(value)}h${width}` }),
        svg('text', { x: margin.left - 6, y: y(value) + 4, 'text-anchor': 'end' }, tick(value)),
      ]),
      ...ticks.flatMap(({ at, text }) => [
        svg('path', { class: 'rule', d: `M${at},${margin.top}V${bottom}` }),
        svg('text', { x: at, y: height - 8, 'text-anchor': 'middle' }, text),
      ]),
      ...breaks.map(({ from, to }) => svg('path', { class: 'break', d: `M${from},${margin.top}H${to}V${bottom}H${from}Z` })),
      svg('path', { class: 'band', d: runs.map((run) => band(run, x, y)).join('') }),
      ...series.map((name) => svg('path', { class: name, d: runs.map((run) => trace(run, name, x, y)).join('') })),
      cursor,
    );
    choose(chosenTime);
  }

  picture.onpointermove = picture.onpointerdown = (event) => {
    const pointed = event.clientX - picture.getBoundingClientRect().left;
    choose(nearest((point) => Math.abs(x(point) - pointed))?.time);
  };
  // A finger leaves as it lifts, and its values should stay to be read.
  picture.onpointerleave = (event) => event.pointerType === 'touch' || choose(null);
  picture.onblur = () => choose(null);
  picture.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = step && points[points.indexOf(chosen()) + step];
    if (next) choose(next.time);
  };

  const element = h('div.chart', picture, legend);
  new ResizeObserver(draw).observe(element);
  return {
    element,
    show(latest) {
      points = latest;
      draw();
    },
  };
}
