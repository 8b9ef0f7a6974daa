// Where links lie on a map. Each direction of a link is the half that starts at its sender.
import { bandOf } from './load.js';
import { beside } from './pen.js';
import { arc } from './sphere.js';

// course is the line from one place to another in the chart's units, or its first part.
export function course(scene, from, to, part = 1) {
  return scene.geographic ? arc(from, to, part) : [from, from.map((value, i) => value + part * (to[i] - value))];
}

// known keeps the halves while only the camera moves.
const known = new WeakMap();

function halvesOf(scene, place) {
  if (known.get(scene.links)?.place === place) return known.get(scene.links).halves;
  const parallels = Map.groupBy(scene.links, (link) => `${link.from}\n${link.to}`);
  const halves = [...parallels.values()].flatMap((links) => links.map((link, i) => ({
    link,
    points: course(scene, place(link.from), place(link.to), 0.5),
    // The two directions of a parallel link lie on one side, which is the right of one and the left of the other.
    lane: (i - (links.length - 1) / 2) * (link.from < link.to ? 1 : -1),
    reverse: parallels.get(`${link.to}\n${link.from}`)?.[i],
  })));
  known.set(scene.links, { place, halves });
  return halves;
}

// traceLinks gives the links that are in view their lines in pixels. A link with no reverse also has the rest of its way.
export function traceLinks({ width, height, place, copies, thin }, scene) {
  const margin = 20;
  const outside = (line) => line.every(([x]) => x < -margin) || line.every(([x]) => x > width + margin) ||
    line.every(([, y]) => y < -margin) || line.every(([, y]) => y > height + margin);
  const traced = [];
  for (const { link, points, lane, reverse } of halvesOf(scene, place)) {
    const linesOf = (some, side) => copies(some).filter((line) => !outside(line)).map((line) => (side ? beside(line, side) : line));
    const lines = linesOf(points, 9 * thin * lane);
    const rest = reverse ? [] : linesOf(course(scene, place(link.to), place(link.from), 0.5), -9 * thin * lane);
    if (lines.length + rest.length > 0) traced.push({ link, reverse, lines, rest, band: link.up ? bandOf(link.utilization) : -1 });
  }
  return traced;
}
