// A heat map of one figure, from each source to each destination.
import { choose } from './choice.js';
import { fill, h } from './dom.js';
import { shortNames } from './names.js';
import { surface } from './pen.js';
import { colour, onTheme } from './theme.js';
import { arrow, named } from './units.js';

// Lightness alone runs from one end of each to the other.
const ramps = {
  light: [[232, 241, 250], [126, 190, 230], [36, 112, 176], [18, 32, 84]],
  dark: [[30, 44, 62], [38, 96, 148], [96, 180, 226], [250, 240, 170]],
};

function tint(part) {
  const ramp = ramps[document.documentElement.dataset.theme];
  const at = Math.min(ramp.length - 1.001, Math.max(0, part) * (ramp.length - 1));
  const [low, high] = [ramp[Math.floor(at)], ramp[Math.floor(at) + 1]];
  return `rgb(${low.map((value, i) => Math.round(value + (high[i] - value) * (at % 1)))})`;
}

const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
// lineHeight is the least distance between two names on an axis, in pixels.
const lineHeight = 13;

// gridOf lays out one figure of twin/matrices. A row or a column has the label of its first node.
// Cells are by row * columns + column.
function gridOf(answer, key, className) {
  const { sources, destinations, sources_per_row: perRow, destinations_per_column: perColumn } = answer;
  const short = shortNames([...new Set([...sources, ...destinations])], 14);
  const labels = (names, each) => names.filter((_, i) => i % each === 0).map((name) => named(short.get(name)));
  const [rows, columns] = [labels(sources, perRow), labels(destinations, perColumn)];
  const { from, to, values } = answer[key];
  const cells = new Map(values.map((value, i) => [
    Math.floor(from[i] / perRow) * columns.length + Math.floor(to[i] / perColumn),
    { from: sources[from[i]], to: destinations[to[i]], class: className, value },
  ]));
  return { rows, columns, cells, endsOf: ([row, column]) => [sources[row * perRow], destinations[column * perColumn]] };
}

export class Matrix {
  #grid;
  #cursor = null;
  #layout;

  // The scale reaches at least to least, so that a figure too small to matter looks it.
  // With decades it is logarithmic, and spans that many powers of ten.
  constructor(container, figure) {
    this.figure = figure;
    const label = `${figure.title} by source and destination. Arrow keys move, and Enter shows the paths.`;
    this.canvas = h('canvas', { tabindex: 0, role: 'application', 'aria-label': label });
    this.marker = h('div.marker', { hidden: '' });
    this.legend = h('div.legend');
    this.readout = h('p', { 'aria-live': 'polite' });
    container.append(h('div.card.matrix', h('h3', figure.title), h('div.frame', this.canvas, this.marker), this.legend, this.readout));
    onTheme(() => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
    this.#listen();
  }

  show(answer, className) {
    this.#grid = gridOf(answer, this.figure.key, className);
    this.#draw();
  }

  #listen() {
    const { canvas } = this;
    const pointAt = ({ offsetX, offsetY }) => {
      const { left, top, tall, wide } = this.#layout ?? {};
      this.#point([Math.floor((offsetY - top) / tall), Math.floor((offsetX - left) / wide)]);
    };
    canvas.onpointermove = pointAt;
    canvas.onclick = (event) => {
      pointAt(event);
      this.#open();
    };
    canvas.onfocus = () => this.#point(this.#cursor ?? [0, 0]);
    canvas.onpointerleave = canvas.onblur = () => this.#point(null);
    canvas.onkeydown = (event) => {
      const step = steps[event.key];
      const sizes = [this.#grid?.rows.length, this.#grid?.columns.length];
      if (step) this.#point((this.#cursor ?? [0, 0]).map((at, i) => Math.max(0, Math.min(sizes[i] - 1, at + step[i]))));
      else if (event.key === 'Enter') this.#open();
      else return;
      event.preventDefault();
    };
  }

  #cell() {
    return this.#cursor && this.#grid.cells.get(this.#cursor[0] * this.#grid.columns.length + this.#cursor[1]);
  }

  #open() {
    const cell = this.#cell();
    if (cell) choose({ from: cell.from, to: cell.to, class: cell.class });
  }

  #point(cursor) {
    this.#cursor = this.#layout && cursor && cursor[0] in this.#grid.rows && cursor[1] in this.#grid.columns ? cursor : null;
    this.marker.hidden = !this.#cursor;
    if (!this.#cursor) {
      fill(this.readout);
      return;
    }
    const { left, top, tall, wide } = this.#layout;
    Object.assign(this.marker.style, {
      left: `${left + cursor[1] * wide}px`, top: `${top + cursor[0] * tall}px`, width: `${wide}px`, height: `${tall}px`,
    });
    const cell = this.#cell();
    const figure = !cell ? 'no traffic' : cell.value == null ? 'nothing arrives' : this.figure.format(cell.value);
    fill(this.readout, `${arrow(cell ? [cell.from, cell.to] : this.#grid.endsOf(cursor))}: `, h('b', figure));
  }

  #draw() {
    if (!this.#grid || !this.canvas.clientWidth) return;
    const { rows, columns, cells } = this.#grid;
    const { format, least, decades } = this.figure;
    const { pen, width, height } = surface(this.canvas);
    pen.font = '11px system-ui, sans-serif';
    const roomFor = (labels) => Math.min(width / 3, 6 + Math.max(...labels.map((label) => pen.measureText(label).width)));
    const [left, top] = [roomFor(rows), roomFor(columns)];
    const [tall, wide] = [(height - top) / rows.length, (width - left) / columns.length];
    this.#layout = { left, top, tall, wide };
    // Small cells overlap a little, or their edges would make a pattern of their own.
    const gap = Math.min(tall, wide) >= 8 ? 1 : -0.5;
    const values = [...cells.values()].map((cell) => cell.value);
    const highest = Math.max(least, ...values);
    const part = (value) => (decades ? 1 + Math.log10(value / highest) / decades : value / highest);
    for (const [index, { value }] of cells) {
      pen.fillStyle = value == null ? colour('load4') : tint(part(value));
      pen.fillRect(left + index % columns.length * wide, top + Math.floor(index / columns.length) * tall, wide - gap, tall - gap);
    }
    this.#name(pen);
    this.#point(this.#cursor);
    const ramp = h('i', { style: { background: `linear-gradient(to right, ${[0, 1 / 3, 2 / 3, 1].map(tint)})` } });
    fill(this.legend, decades ? `≤ ${format(highest / 10 ** decades)}` : '0', ramp, format(highest),
      values.includes(null) && h('span.bad', '■ nothing arrives'));
  }

  // Where rows or columns are too close for each to be named, every few are, with a tick.
  #name(pen) {
    const { left, top, tall, wide } = this.#layout;
    const write = (labels, size, start, room, side) => {
      const every = Math.ceil(lineHeight / size);
      labels.forEach((label, i) => {
        if (i % every > 0) return;
        const at = start + (i + 0.5) * size;
        pen.fillText(label, side * (room - 5), Math.min(at, start + labels.length * size - 5), room - 5);
        if (every > 1) pen.fillRect(side * (room - 3), at - 0.5, side * 3, 1);
      });
    };
    pen.fillStyle = colour('quiet');
    pen.textAlign = 'right';
    write(this.#grid.rows, tall, top, left, 1);
    pen.rotate(-Math.PI / 2);
    pen.textAlign = 'left';
    write(this.#grid.columns, wide, left, top, -1);
  }
}
