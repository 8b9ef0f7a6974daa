// How a link's utilisation is shown, on maps and in tables alike.
import { h } from './dom.js';
import { percent } from './units.js';

export const bands = [
  { upTo: 0.1, name: 'under 10%', width: 1.2 },
  { upTo: 0.5, name: 'to 50%', width: 2.2 },
  { upTo: 0.8, name: 'to 80%', width: 3.4 },
  { upTo: 1, name: 'to 100%', width: 5 },
  { upTo: Infinity, name: 'overloaded', width: 7.5 },
];

export const bandOf = (utilization) => bands.findIndex((band) => utilization <= band.upTo);

export const loadBar = (utilization) => [
  h('span.bar', h('i', { style: { width: percent(Math.min(1, utilization)), background: `var(--load${bandOf(utilization)})` } })),
  h(utilization > 1 ? 'span.bad' : 'span', percent(utilization).padStart(4, '\u2007')),
];

// A link that is down has failed, unless its timetable says that it is not meant to be up yet, or any more.
export const hasFailed = (link) => !link.up && (link.pass?.phase ?? 'open') === 'open';

export const maintenanceOf = (link) => (link.costed_out && 'costed out') || (link.drained && 'drained');

const phases = { due: 'not started', starting: 'starting', ended: 'ended', open: 'down' };

export const loadText = (link) => (link.up ? percent(link.utilization) : phases[link.pass?.phase ?? 'open']);

export const loadCell = (link) => (link.up ? loadBar(link.utilization) : h(hasFailed(link) ? 'span.bad' : 'span.quiet', loadText(link)));

// endsSoon is for a link that its timetable ends within half a minute of a time.
export const endsSoon = ({ up, pass }, time) => up && pass?.phase === 'open' && Date.parse(pass.end) - Date.parse(time) <= 30_000;
