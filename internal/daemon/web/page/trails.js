// Detours on a map. Each is a thin line that runs beside its links, from a dot where the traffic enters to an arrow where it leaves.
import { arrowhead, beside, distance, lengthOf, pointOn, stroke } from './pen.js';
import { near } from './sphere.js';
import { colour } from './theme.js';
import { course } from './trace.js';

// Each class has a pattern as well as a colour.
const forAll = { ink: 'path', dash: [] };
const byClass = [[7, 3], [2, 2.5], [12, 3], [7, 2, 2, 2]].map((dash, i) => ({ ink: `class${i}`, dash }));

// trailStyle takes the names of the network's classes, and that of a detour's, if it has one.
export const trailStyle = (classes, name) => (classes.length > 1 && byClass[classes.indexOf(name) % byClass.length]) || forAll;

// shifted lists the paths that carry more of a detour's traffic on one side of a change, 'before' or 'after', than on the other.
export function shifted({ traffic }, side) {
  const others = traffic[side === 'after' ? 'paths_before' : 'paths_after'];
  const otherShare = (path) => others.find((other) => other.links.join('\n') === path.links.join('\n'))?.share ?? 0;
  return traffic[`paths_${side}`].filter((path) => path.share > otherShare(path) + 1e-6);
}

const movedBy = (change) => change.traffic?.moved_bps ?? 0;

// moversOf lists the changes that move traffic, the largest first.
export const moversOf = (changes) => changes.filter(movedBy).sort((a, b) => movedBy(b) - movedBy(a));

// mostDrawn is how many of a plan's changes its maps show at once.
export const mostDrawn = 4;

// trailsOf gives changes or installed detours their widest shifted path on one side. Classes may be names, or the twin's classes.
export function trailsOf(changes, side, classes) {
  const names = classes.map((kind) => kind.name ?? kind);
  return changes.filter((change) => change.traffic).flatMap((change) => shifted(change, side).slice(0, 1).map((path) => ({
    nodes: path.nodes, class: names.length > 1 ? change.class : undefined, change, ...trailStyle(names, change.class),
  })));
}

// sharesOf gives each link its part of some paths' traffic.
export function sharesOf(paths) {
  const shares = new Map();
  for (const path of paths) path.links.forEach((link) => shares.set(link, (shares.get(link) ?? 0) + path.share));
  return shares;
}

function trimmed(line, pixels) {
  const length = lengthOf(line);
  const cut = Math.min(pixels, length / 3);
  const [start, end] = [pointOn(line, cut), pointOn(line, length - cut)];
  return [start.at, ...line.slice(start.passed, end.passed), end.at];
}

// bend joins one hop to the next with a cubic curve that keeps both headings.
function bend(hop, next) {
  const [from, to] = [hop.at(-1), next[0]];
  const reach = distance(from, to) * 0.4;
  const [a, b] = [pointOn(hop, lengthOf(hop) + reach).at, pointOn(next, -reach).at];
  return [1, 2, 3, 4, 5, 6, 7].map((step) => {
    const [t, u] = [step / 8, 1 - step / 8];
    return [0, 1].map((i) => u * u * u * from[i] + 3 * u * u * t * a[i] + 3 * u * t * t * b[i] + t * t * t * to[i]);
  });
}

// traceTrails gives each trail its lines. Those that share a link take lanes of their own, to its right.
export function traceTrails({ place, project, world, thin }, scene) {
  const mostLanes = 6;
  const taken = new Map();
  return (scene.trails ?? []).filter(({ nodes }) => nodes.length > 1 && nodes.every(place)).map((trail) => {
    let from = place(trail.nodes[0]);
    const hops = trail.nodes.slice(1).map((name, i) => {
      const key = `${trail.nodes[i]}\n${name}`;
      taken.set(key, (taken.get(key) ?? 0) + 1);
      const points = course(scene, from, place(name));
      from = scene.geographic ? [near(place(name)[0], from[0]), place(name)[1]] : place(name);
      const aside = thin * (3.5 + 3.5 * Math.min(mostLanes, taken.get(key)));
      return beside(trimmed(points.map(project), 6 + aside), aside);
    });
    const line = hops.flatMap((hop, i) => (i ? [...bend(hops[i - 1], hop), ...hop] : hop));
    const round = project([360, 0])[0] - project([0, 0])[0];
    return { trail, lines: (world ? [0, -round, round] : [0]).map((shift) => line.map(([x, y]) => [x + shift, y])) };
  });
}

export function paintTrails({ pen }, traced) {
  // The largest come first, and lie on top.
  for (const { trail: { ink, dash }, lines } of traced.toReversed()) {
    stroke(pen, lines, 'sea', 3.6);
    stroke(pen, lines, ink, 2, dash);
    for (const line of lines) {
      arrowhead(pen, [line.at(-2), pointOn(line, lengthOf(line) + 3).at], ink, 4);
      pen.beginPath();
      pen.arc(...line[0], 3, 0, 2 * Math.PI);
      pen.fillStyle = colour(ink);
      pen.fill();
    }
  }
}
