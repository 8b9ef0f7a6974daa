import { labelsOf } from './names.js';
import { lengthOf, pointOn, shade } from './pen.js';
import { colour } from './theme.js';
import { named } from './units.js';

// A box is [x, y, width, height].
const overlap = ([x, y, w, h], [x2, y2, w2, h2]) => x < x2 + w2 && x2 < x + w && y < y2 + h2 && y2 < y + h;
const grown = ([x, y, w, h], by) => [x - by, y - by, w + 2 * by, h + 2 * by];

// cuts says whether a straight line passes through a box: their bounds overlap, and the box has corners on both sides.
function cuts([x0, y0], [x1, y1], box) {
  if (!overlap([Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)], box)) return false;
  const [x, y, w, h] = box;
  const sides = [[x, y], [x + w, y], [x, y + h], [x + w, y + h]].map(([cx, cy]) => (x1 - x0) * (cy - y0) > (y1 - y0) * (cx - x0));
  return sides.includes(true) && sides.includes(false);
}

// Beyond this many links in view, no spot is clear of them all, so labels avoid only the fullest.
const mostAvoided = 500;

// Labels writes on a map wherever there is still room, so what matters most must come first.
export class Labels {
  // placed has each label's box and text, with its node or its link.
  placed = [];

  constructor({ pen, width, height }, scene, nodes, links) {
    Object.assign(this, { pen, width, height, nodes, links });
    this.figuresLeft = Math.max(5, Math.floor(width * height / 35_000));
    this.crowded = links.length > mostAvoided;
    this.namesLeft = Math.floor(width * height / (this.crowded ? 18_000 : 4500));
    this.avoided = !this.crowded ? links
      : links.filter(({ band }) => band >= 3).sort((a, b) => b.link.utilization - a.link.utilization).slice(0, mostAvoided);
    const marked = nodes.filter(({ node }) => node.kind !== 'satellite');
    // In a crowd a label has to cover some nodes, or there would be none.
    this.markers = marked.length > 150 ? [] : marked.map(({ at: [x, y] }) => [x - 5, y - 5, 10, 10]);
    this.short = labelsOf(scene.nodes, 18);
  }

  #free(box, markers = this.markers) {
    const [x, y, w, h] = box;
    return x > 0 && y > 0 && x + w < this.width && y + h < this.height &&
      !this.placed.some((label) => overlap(grown(box, this.crowded ? 9 : 2), label.box)) &&
      !markers.some((marker) => overlap(box, marker));
  }

  // #crossing lists the links to avoid that pass through a box.
  #crossing(box) {
    return this.avoided.filter(({ lines }) => lines.some((line) => line.some((point, i) => i > 0 && cuts(line[i - 1], point, box))));
  }

  // worthNaming puts the ends of full links first, and then the nodes with most links. Satellites are named only if few are in view.
  worthNaming() {
    const worth = new Map();
    for (const { link, band } of this.links) {
      for (const end of [link.from, link.to]) worth.set(end, (worth.get(end) ?? 0) + (band >= 3 ? 100 * link.utilization : 1));
    }
    return this.nodes.filter(({ node }) => node.kind !== 'satellite' || this.nodes.length < 40)
      .sort((a, b) => (worth.get(b.node.name) ?? 0) - (worth.get(a.node.name) ?? 0));
  }

  // In a crowd, a name that would hide a full link is left out, unless it was asked for.
  name(nodes, asked) {
    const { pen } = this;
    const done = new Set(this.placed.map((label) => label.node));
    pen.font = `${this.width < 500 ? 10 : 12}px system-ui, sans-serif`;
    for (const { node, at: [x, y] } of nodes.filter((one) => !done.has(one.node)).slice(0, 300)) {
      const text = named(this.short.get(node.name));
      const w = pen.measureText(text).width;
      const corners = [[-w / 2, -22], [-w / 2, 9], [9, -6], [-9 - w, -6], [5, -19], [-5 - w, -19], [5, 6], [-5 - w, 6]];
      const boxes = corners.map(([dx, dy]) => [x + dx, y + dy, w, 13]).filter((box) => this.#free(box));
      const hidden = boxes.map((box) => this.#crossing(box).length);
      const box = boxes[hidden.indexOf(Math.min(...hidden))];
      if (!box || (this.crowded && !asked && Math.min(...hidden) > 0)) continue;
      this.placed.push({ node, box, text });
      pen.strokeStyle = colour('sea');
      pen.lineWidth = 3.5;
      pen.strokeText(text, box[0], box[1] + 7);
      pen.fillStyle = colour('text');
      pen.fillText(text, box[0], box[1] + 7);
      if (--this.namesLeft <= 0) return;
    }
  }

  // figure writes the first few values. Each points at its link from a spot that no other link passes, or else lies on its link.
  // One that is not urgent is left out rather than laid on its link.
  figure(figures, urgent) {
    this.pen.font = 'bold 11px system-ui, sans-serif';
    for (const { drawn, value, format, ink } of figures.slice(0, 3 * this.figuresLeft)) {
      const text = format(value);
      const spot = this.#spotFor(drawn, this.pen.measureText(text).width + 8, 16, urgent);
      if (!spot) continue;
      this.placed.push({ link: drawn.link, box: spot.box, text });
      this.#callOut(spot, text, ink);
      if (--this.figuresLeft <= 0) return;
    }
  }

  #spotFor({ lines }, w, h, urgent) {
    const spotsAt = (gaps, markers) => lines.flatMap((line) => gaps.flatMap((gap) => [0.55, 0.75, 0.35, 0.9].map((part) => {
      const { at: [x, y], way: [dx, dy] } = pointOn(line, part * lengthOf(line));
      // So far from the line, the box's nearest corner just touches it.
      const aside = gap + Math.sign(gap) * (Math.abs(dy) * w + Math.abs(dx) * h) / 2;
      return { at: [x, y], box: [x - dy * aside - w / 2, y + dx * aside - h / 2, w, h] };
    }))).filter(({ box }) => this.#free(box, markers));
    const clear = ({ box }) => this.#crossing(grown(box, 2)).length === 0;
    // The highest figure may even cover a node. Without it, a lower one would pass for the worst.
    const highest = !this.placed.some((label) => label.link);
    return spotsAt(this.crowded ? [16, -16] : [8, -8, 13, -13]).find(clear) ||
      (urgent && spotsAt([0])[0]) || (highest && spotsAt([0], [])[0]);
  }

  #callOut({ at, box: [x, y, w, h] }, text, ink) {
    const { pen } = this;
    const middle = [Math.max(x + 7, Math.min(x + w - 7, at[0])), y + h / 2];
    const length = Math.hypot(at[0] - middle[0], at[1] - middle[1]) || 1;
    const [across, down] = [(middle[1] - at[1]) / length * 5, (at[0] - middle[0]) / length * 5];
    shade(pen, [[at, [middle[0] + across, middle[1] + down], [middle[0] - across, middle[1] - down]]], ink);
    pen.beginPath();
    pen.roundRect(x, y, w, h, 4);
    pen.fillStyle = colour('card');
    pen.fill();
    pen.strokeStyle = colour(ink);
    pen.lineWidth = 1.5;
    pen.stroke();
    pen.fillStyle = colour('text');
    pen.fillText(text, x + 4, y + 8.5);
  }
}
