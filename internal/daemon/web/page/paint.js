// Draws a network on a canvas.
import { paintCoverage, paintEarth } from './earth.js';
import { Labels } from './labels.js';
import { bands, endsSoon, hasFailed, maintenanceOf } from './load.js';
import { arrowhead, cross, faintly, lengthOf, outline, pointOn, stroke, surface } from './pen.js';
import { colour } from './theme.js';
import { course, traceLinks } from './trace.js';
import { paintTrails, traceTrails } from './trails.js';
import { percent, share } from './units.js';

// In a crowd, lines are thinner by a factor down to 0.3. Below roomy, there is no space for arrows and small marks.
const roomy = 0.6;

// paint returns where it put the nodes, links, trails and labels, for the pointer to find. place gives a node's coordinates.
//
// A scene has geographic, nodes, and links with a utilization. It may also have:
//   time           the network's clock, for links that have a timetable
//   chosenLink, chosenNode
//   chosen, silent sets of nodes' names: those that stand out, and those that give no telemetry
//   marked         a set of links' names, which get a halo
//   trails         detours, from trailsOf; with faded, the loads give way to them
//   shares, usual  maps from a link's name to its part of one flow, now and without a detour
export function paint(canvas, camera, scene, place) {
  const view = viewOf(canvas, camera, scene, place);
  const { pen, width, height, project } = view;
  pen.fillStyle = colour('sea');
  pen.fillRect(0, 0, width, height);
  pen.save();
  if (camera.world) {
    outline(pen, [[[-180, 90], [180, 90], [180, -90], [-180, -90]].map(project)]);
    pen.clip();
  }
  if (scene.geographic) paintEarth(view);
  paintCoverage(view, scene);
  const links = traceLinks(view, scene);
  const trails = traceTrails(view, scene);
  paintHalos(view, scene, links);
  faintly(pen, scene.shares || scene.faded ? 0.35 : 1, () => paintLoads(view, links));
  paintHandovers(view, scene, links);
  paintTrails(view, trails);
  paintFlow(view, scene, links);
  pen.restore();
  const nodes = scene.nodes.map((node) => ({ node, at: project(place(node.name)) }))
    .filter(({ at: [x, y] }) => x > -10 && x < width + 10 && y > -10 && y < height + 10);
  paintNodes(view, scene, nodes);
  return { nodes, links, trails, labels: writeLabels(view, scene, nodes, links) };
}

function viewOf(canvas, camera, scene, place) {
  const { pen, width, height } = surface(canvas);
  const project = camera.projection(width, height);
  // On a map of the world, what runs over one edge is drawn again at the other.
  const copies = (points) => {
    const lines = [points.map(project)];
    if (camera.world && points.some(([x]) => x > 180)) lines.push(points.map(([x, y]) => project([x - 360, y])));
    if (camera.world && points.some(([x]) => x < -180)) lines.push(points.map(([x, y]) => project([x + 360, y])));
    return lines;
  };
  const thin = Math.max(0.3, Math.min(1, camera.zoom ** 0.6 * Math.sqrt(width * height / scene.links.length) / 85));
  return { pen, width, height, place, project, copies, thin, world: camera.world, scale: camera.scale(width, height) };
}

const linesOf = (links) => links.flatMap((drawn) => drawn.lines);

// wholeOf has both halves of some links.
function wholeOf(links, wanted) {
  const some = links.filter(({ link, reverse }) => wanted(link) || (reverse && wanted(reverse)));
  return some.flatMap((drawn) => [...drawn.lines, ...drawn.rest]);
}

function paintHalos({ pen, thin }, scene, links) {
  if (scene.marked) stroke(pen, wholeOf(links, (link) => scene.marked.has(link.name)), 'halo', 8 + 10 * thin);
  faintly(pen, 0.6, () => stroke(pen, linesOf(links.filter(({ link }) => maintenanceOf(link))), 'quiet', 5 + 7 * thin, [2, 4]));
  const chosen = links.find(({ link }) => link.name === scene.chosenLink);
  if (chosen) stroke(pen, chosen.lines, 'text', bands[Math.max(0, chosen.band)].width * thin + 5);
}

function paintLoads({ pen, thin }, links) {
  const failed = links.filter(({ link }) => hasFailed(link));
  stroke(pen, links.flatMap((drawn) => drawn.rest), 'load0', 1, [3, 3]);
  stroke(pen, linesOf(failed), 'quiet', 2, [2, 4]);
  bands.forEach((band, i) => {
    const lines = linesOf(links.filter((drawn) => drawn.band === i));
    // In a crowd it is the idle links that give way.
    const width = Math.max(0.5 * (i + 1), band.width * (i < 3 ? thin : Math.sqrt(thin)));
    const size = band.width * thin / 2 + 3;
    faintly(pen, i === 0 && links.length > 5000 ? 0.45 : 1, () => stroke(pen, lines, `load${i}`, width));
    if (i === bands.length - 1) stroke(pen, lines, 'sea', width / 4);
    if (i > 0 && thin > roomy) lines.filter((line) => lengthOf(line) > 3 * size).forEach((line) => arrowhead(pen, line, `load${i}`, size));
  });
  if (thin > roomy) links.filter(({ link }) => link.up && link.members > 1).forEach((drawn) => paintBundle(pen, drawn, thin));
  linesOf(failed).forEach((line) => cross(pen, line.at(-1), 2.5 + 2 * thin, 'load4'));
}

// A bundle has a ring round it, as in a network diagram.
function paintBundle(pen, { link, reverse, lines, band }, thin) {
  if (reverse?.members > 1 && link.from > link.to) return;
  for (const line of lines.filter((one) => lengthOf(one) > 20)) {
    const { at, way: [dx, dy] } = pointOn(line, lengthOf(line) * 0.45);
    pen.beginPath();
    pen.ellipse(...at, 2.2, bands[band].width * thin / 2 + 4.5, Math.atan2(dy, dx), 0, 2 * Math.PI);
    pen.strokeStyle = colour('quiet');
    pen.lineWidth = 1.2;
    pen.stroke();
  }
}

// A link that is about to end is lit, and the one that will take its place is dashed. Neither looks like a failure.
function paintHandovers({ pen, place, copies, thin }, scene, links) {
  const isChosen = (link) => link.name === scene.chosenLink || link.from === scene.chosenNode;
  const crowded = links.length > 5000;
  const ending = links.filter(({ link }) => endsSoon(link, scene.time) && (!crowded || isChosen(link)));
  faintly(pen, 0.35, () => stroke(pen, linesOf(ending), 'cover', 4 + 6 * thin));
  const followed = links.filter(({ link }) => link.name === scene.chosenLink).concat(ending).map(({ link }) => link.pass?.successor);
  const starting = links.map(({ link }) => link).filter((link) => link.pass?.phase === 'starting');
  const coming = new Map([...followed, ...starting].filter(Boolean).map((link) => [[link.from, link.to].sort().join('\n'), link]));
  stroke(pen, [...coming.values()].flatMap((link) => copies(course(scene, place(link.from), place(link.to)))), 'cover', 2.4, [5, 4]);
}

function paintFlow({ pen }, scene, links) {
  if (!scene.shares) return;
  const onlyUsual = (link) => scene.usual?.has(link.name) && !scene.shares.has(link.name);
  stroke(pen, wholeOf(links, onlyUsual), 'text', 1.6, [6, 4]);
  const byLink = new Map(links.map((drawn) => [drawn.link, drawn]));
  for (const drawn of links.filter(({ link }) => scene.shares.has(link.name))) {
    const width = 1.5 + 5 * Math.min(1, scene.shares.get(drawn.link.name));
    stroke(pen, [...drawn.lines, ...byLink.get(drawn.reverse)?.lines ?? drawn.rest], 'path', width);
    drawn.lines.filter((line) => lengthOf(line) > 15).forEach((line) => arrowhead(pen, line, 'path', width / 2 + 4));
  }
}

// Switches are round, gateways are triangles, and satellites are diamonds. One that is not steered is hollow.
function paintNodes({ pen, thin }, scene, nodes) {
  const crowded = nodes.length > 200;
  for (const { node, at: [x, y] } of nodes) {
    const chosen = scene.chosen?.has(node.name);
    const minor = crowded && node.kind !== 'gateway';
    const ink = colour(chosen ? 'path' : minor || node.kind === 'satellite' ? 'quiet' : 'text');
    const r = (minor ? 0.6 : 2) + 3.5 * thin + (chosen ? 2.5 : 0);
    if (node.kind === 'satellite' && nodes.length > 1000 && !chosen) {
      pen.fillStyle = ink;
      pen.fillRect(x - 0.6, y - 0.6, 1.2, 1.2);
      continue;
    }
    pen.beginPath();
    if (node.kind === 'gateway') outline(pen, [[[x, y - 1.4 * r], [x + 1.3 * r, y + r], [x - 1.3 * r, y + r]]]);
    else if (node.kind === 'satellite') outline(pen, [[[x, y - r], [x + r, y], [x, y + r], [x - r, y]]]);
    else pen.arc(x, y, r, 0, 2 * Math.PI);
    pen.closePath();
    [pen.fillStyle, pen.strokeStyle] = node.managed ? [ink, colour('sea')] : [colour('sea'), ink];
    pen.lineWidth = 1.5 * thin;
    pen.fill();
    pen.stroke();
  }
  nodes.filter(({ node }) => scene.silent?.has(node.name)).forEach(({ at }) => cross(pen, at, 3 + 4 * thin, 'load4'));
}

// writeLabels goes from what matters most to what matters least: the chosen nodes, overloads, names, and then a few other figures.
function writeLabels(view, scene, nodes, links) {
  const labels = new Labels(view, scene, nodes, links);
  const figures = scene.shares
    ? links.filter(({ link }) => scene.shares.get(link.name) < 0.995)
      .map((drawn) => ({ drawn, value: scene.shares.get(drawn.link.name), format: share, ink: 'path' }))
    : links.filter(({ band }) => band >= (scene.faded ? 4 : 3))
      .map((drawn) => ({ drawn, value: drawn.link.utilization, format: percent, ink: `load${drawn.band}` }));
  figures.sort((a, b) => b.value - a.value);
  labels.name(nodes.filter(({ node }) => scene.chosen?.has(node.name)), true);
  const urgent = figures.filter(({ value }, i) => value > 1 || i === 0 || scene.shares);
  labels.figure(urgent, true);
  labels.name(labels.worthNaming(), false);
  if (urgent.length < 5) labels.figure(figures.slice(urgent.length), false);
  return labels.placed;
}
