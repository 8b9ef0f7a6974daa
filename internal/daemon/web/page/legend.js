// The key under a map. Beyond the loads, it explains only the marks that the scene has.
import { h } from './dom.js';
import { showsCoverage } from './earth.js';
import { bands, hasFailed, maintenanceOf } from './load.js';
import { svg } from './svg.js';
import { named } from './units.js';

const line = (ink, width, dash = [], d = 'M0,7h22', opacity = 1) =>
  svg('path', { d, opacity, fill: 'none', stroke: `var(--${ink})`, 'stroke-width': width, 'stroke-dasharray': dash.join(' ') || 'none' });
const sample = (...parts) => svg('svg', { width: 22, height: 14, 'aria-hidden': true }, ...parts);
const entry = (text, ...parts) => h('span', sample(...parts), text);

export const trailSample = ({ ink, dash }) =>
  sample(line(ink, 2, dash, 'M0,7h17'), svg('path', { d: 'M15,3l7,4l-7,4', fill: `var(--${ink})` }));

function loadEntries() {
  const hollow = (i) => (i === bands.length - 1 ? [line('sea', bands[i].width / 4)] : []);
  return bands.map((band, i) => entry(band.name, line(`load${i}`, band.width), ...hollow(i)));
}

function linkEntries({ links, time, marked, markedAs, usual }) {
  const works = [...new Set(links.map(maintenanceOf).filter(Boolean))];
  const ring = svg('ellipse', { cx: 11, cy: 7, rx: 2.2, ry: 6, fill: 'none', stroke: 'var(--quiet)' });
  return [
    links.some(hasFailed) && entry('down', line('quiet', 2, [2, 4]), line('load4', 2.2, [], 'M7,3l8,8m0,-8l-8,8')),
    links.some((link) => link.members > 1) && entry('bundle', line('load1', 2.2), ring),
    works.length > 0 && entry(works.join(' or '), line('quiet', 12, [2, 4], undefined, 0.6), line('load0', 1.2)),
    marked?.size > 0 && markedAs && entry(markedAs, line('halo', 12), line('load1', 2.2)),
    links.some((link) => link.pass) && time && [
      entry('ends within 30 s', line('cover', 9, [], undefined, 0.35), line('load0', 1.2)),
      entry('its successor', line('cover', 2.4, [5, 4])),
    ],
    usual?.size > 0 && entry('without its detour', line('text', 1.6, [6, 4])),
  ];
}

function trailEntries({ trails = [], trailsAre = 'detour' }) {
  const classes = new Map(trails.map((trail) => [trail.class, trail]));
  const text = (name) => (name ? `${trailsAre}, ${named(name)}` : `${trailsAre}${classes.size > 1 ? ', all classes' : ''}`);
  return [...classes.keys()].sort().map((name) => h('span', trailSample(classes.get(name)), text(name)));
}

function nodeEntries({ nodes, silent }) {
  const marks = Object.entries({ switch: '●', gateway: '▲', satellite: '◆' })
    .filter(([kind]) => nodes.some((node) => node.kind === kind));
  return [
    marks.length > 1 && marks.map(([kind, mark]) => h('span', h('b', mark), kind)),
    nodes.some((node) => !node.managed) && h('span', h('b', '○'), 'not steered'),
    silent?.size > 0 && h('span', h('b.bad', '✕'), 'node is down or silent'),
    showsCoverage(nodes) && h('span', h('i.cover'), 'coverage'),
  ];
}

export const legendOf = (scene) => [loadEntries(), linkEntries(scene), trailEntries(scene), nodeEntries(scene)];
