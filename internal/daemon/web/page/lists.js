// The tables of links, flows and detours beside the map.
import { linkButton, pairButton } from './choice.js';
import { cut, limitOf } from './cut.js';
import { h, table } from './dom.js';
import { trailSample } from './legend.js';
import { hasFailed, loadCell, maintenanceOf } from './load.js';
import { shifted, trailStyle } from './trails.js';
import { count, named, rate, seconds } from './units.js';

const tags = (link) => [link.members > 1 && count(link.members, 'member'), maintenanceOf(link)]
  .filter(Boolean).map((text) => [' ', h('span.tag', text)]);

export const byLoad = (links) => links.toSorted((a, b) => hasFailed(b) - hasFailed(a) || b.utilization - a.utilization);

export const linkTable = (key, links, usual) => [
  table(['Link', 'Utilisation#'], links.slice(0, limitOf(key, usual)).map((link) => [[linkButton(link.name), tags(link)], loadCell(link)])),
  cut(key, links.length, usual),
];

export const flowRate = (flow, value = flow.rate_bps) => `${flow.estimated ? '≈\u00a0' : ''}${rate(value)}`;

export const classTag = (name, twin) => name && twin.classes.length > 1 && [' ', h('span.tag', named(name))];

export const flowTable = (heading, flows, total, twin) => [
  table(['Flow', `${heading}#`], flows.map((flow) => [[pairButton(flow), classTag(flow.class, twin)], flowRate(flow, flow.on_link_bps)])),
  cut('flows', total),
];

function detourRow(detour, twin) {
  const { node, to, class: name, traffic } = detour;
  const between = shifted(detour, 'after')[0]?.nodes.slice(1, -1);
  const way = !between ? 'takes the usual paths' : between.length === 0 ? 'directly'
    : between.join('').length > 50 ? `by ${count(between.length + 1, 'hop')}` : `by ${between.map(named).join(' › ')}`;
  const added = traffic.added_delay_s;
  return [
    [
      trailSample(trailStyle(twin.classes.map((kind) => kind.name), name)), ' ',
      pairButton({ from: node, to, class: name }), classTag(name, twin), h('div.quiet', way),
    ],
    [rate(traffic.moved_bps), added !== 0 && h('div.quiet', `${added > 0 ? '+' : '−'}${seconds(Math.abs(added))}`)],
  ];
}

// detourTable takes an answer of twin/detours.
export const detourTable = ({ detours, count: total }, twin) => [
  table(['Detour', 'Moves#'], detours.map((detour) => detourRow(detour, twin))),
  cut('detours', total),
];
