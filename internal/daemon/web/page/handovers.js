// Links that come and go by a timetable. All times are by the network's clock, which is the twin's.
import { linkButton } from './choice.js';
import { cut, limitOf } from './cut.js';
import { h, table } from './dom.js';
import { count, lapse, percent, utcTime } from './units.js';

const fromNow = (time, twin) => {
  const ahead = Date.parse(time) - Date.parse(twin.time);
  return ahead > 0 ? `in ${lapse(ahead)}` : `${lapse(ahead)} ago`;
};

const moment = (time, twin) => [`${utcTime(time)} UTC, `, h('span.whole', fromNow(time, twin))];

// A wait for the successor is no outage if the site has other links, so those are counted.
function changeover(link, twin) {
  const { end, successor } = link.pass;
  const gap = Date.parse(successor.start) - Date.parse(end);
  if (gap <= 0) return gap === 0 ? 'starts at once' : `starts ${lapse(gap)} earlier`;
  const site = successor.from === link.from ? link.from : link.to;
  const lasts = (other) => other.from === site && other.up && !(Date.parse(other.pass?.end) <= Date.parse(end));
  const others = successor.name === link.name ? 0 : twin.links.filter(lasts).length;
  return [`starts ${lapse(gap)} later`, others > 0 && h('div', `${count(others, 'other link')} meanwhile`)];
}

function successorOf(link, twin) {
  const { successor } = link.pass;
  if (!successor) return h('span.quiet', 'none in the timetable');
  return [successor.name === link.name ? 'the same link' : linkButton(successor.name), h('div.quiet', changeover(link, twin))];
}

// passFacts are a link's rows in the inspector.
export function passFacts(link, twin) {
  const { pass } = link;
  if (!pass) return [];
  return [
    link.up && ['due', 'ended'].includes(pass.phase) && ['Timetable', h('span.bad', 'it is up outside its windows')],
    pass.start && [pass.phase === 'due' ? 'Starts' : 'Started', moment(pass.start, twin)],
    pass.end && [pass.phase === 'ended' ? 'Ended as planned' : 'Ends', moment(pass.end, twin)],
    pass.end && ['Successor', successorOf(link, twin)],
  ];
}

// handoverTable lists the links that will end, the soonest first. The two directions of a link share a row.
export function handoverTable(links, twin) {
  const ending = links.filter((link) => link.up && link.pass?.phase === 'open' && link.pass.end);
  const connections = [...Map.groupBy(ending, (link) => [...[link.from, link.to].sort(), link.pass.end].join('\n')).values()];
  connections.sort((a, b) => Date.parse(a[0].pass.end) - Date.parse(b[0].pass.end));
  const row = ([link, ...others]) => [
    [linkButton(link.name), h('div.quiet', `${percent(Math.max(...[link, ...others].map((one) => one.utilization)))} full`)],
    successorOf(link, twin),
    [fromNow(link.pass.end, twin), h('div.quiet', utcTime(link.pass.end))],
  ];
  return connections.length > 0 && [
    table(['Link', 'Successor', 'Ends#'], connections.slice(0, limitOf('handovers')).map(row)),
    cut('handovers', connections.length),
  ];
}
