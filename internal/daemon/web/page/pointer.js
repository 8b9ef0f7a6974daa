// What lies under the pointer on a map.
import { loadText, maintenanceOf } from './load.js';
import { distance } from './pen.js';
import { arrow, forClass, lapse, named, rate } from './units.js';

// reach is how many pixels away a thing may be.
const reach = 8;

function toSegment([x, y], [x0, y0], [x1, y1]) {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const part = Math.max(0, Math.min(1, ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1)));
  return Math.hypot(x - x0 - part * dx, y - y0 - part * dy);
}

function nearest(things, distanceTo) {
  let [best, least] = [undefined, reach];
  for (const thing of things) {
    const away = distanceTo(thing);
    if (away < least) [best, least] = [thing, away];
  }
  return best;
}

// under takes what paint returned. It finds something with a node, a link or a trail, or nothing.
export function under({ nodes, labels, links, trails }, point) {
  const [x, y] = point;
  const toLines = ({ lines }) => {
    let least = Infinity;
    for (const line of lines) {
      for (let i = 1; i < line.length; i++) least = Math.min(least, toSegment(point, line[i - 1], line[i]));
    }
    return least;
  };
  return labels.find(({ box: [left, top, w, h] }) => x >= left && x <= left + w && y >= top && y <= top + h) ??
    nearest(nodes, ({ at }) => distance(at, point)) ?? nearest([...links, ...trails], toLines);
}

// describe gives the text of a tip, and what a click chooses.
export function describe({ node, link, trail }, scene) {
  if (node) return { text: named(node.name), choice: { node: node.name } };
  if (trail) {
    const { node: from, to, class: name, traffic } = trail.change;
    const text = `${arrow([from, to])}${forClass(name)}: moves ${rate(traffic.moved_bps)}`;
    return { text, choice: { from, to, class: name } };
  }
  const left = link.pass?.phase === 'open' && Date.parse(link.pass.end) - Date.parse(scene.time);
  const notes = [loadText(link), link.members > 1 && `${link.members} members`, maintenanceOf(link), left > 0 && `ends in ${lapse(left)}`];
  return { text: `${named(link.name)}: ${notes.filter(Boolean).join(', ')}`, choice: { link: link.name } };
}
