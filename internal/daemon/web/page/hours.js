// The hours of the coming day in which some work is safe.
import { bearInMind, failureName, label, peak, stacked } from './cells.js';
import { $, fill, h } from './dom.js';
import { loadBar } from './load.js';
import { supposing } from './scenario.js';
import { count, percent, rate } from './units.js';

const hourOf = (time) => new Date(time).toLocaleString('en-GB', { weekday: 'short', hour: '2-digit', minute: '2-digit' });

const nextFailure = ({ worst_failure: worst }) => [worst && peak(worst.peak_utilization), worst && label(failureName(worst))];

const windowTable = (windows) => stacked(['Safe', 'Hours#', 'Peak#', 'On link', 'Worst case#', 'If this fails'], windows.map((run) => [
  h('b', `${hourOf(run.start)} to ${hourOf(run.end)}`), String((new Date(run.end) - new Date(run.start)) / 3600e3),
  peak(run.peak_utilization), label(run.busiest_link), ...nextFailure(run),
]));

const hourTable = (hours) => stacked(['From', 'Safe', 'Peak#', 'On link', 'Cut off#', 'Worst case#', 'If this fails'], hours.map((hour) => [
  hourOf(hour.start), hour.safe ? 'yes' : h('span.bad', 'no'), loadBar(hour.peak_utilization), label(hour.busiest_link),
  hour.cut_off_bps > 0 && h('span.bad', rate(hour.cut_off_bps)), ...nextFailure(hour),
]));

// strip has a column for each hour, as tall as its peak, and a line at the target.
function strip({ hours, target_utilization: target }) {
  const top = Math.max(target, ...hours.map((hour) => hour.peak_utilization));
  const height = (utilization) => `${Math.round(100 * utilization / top)}%`;
  const column = (hour) => h(hour.safe ? 'div.safe' : 'div', { title: `${hourOf(hour.start)}: ${percent(hour.peak_utilization)}` },
    h('i', { style: { height: height(hour.peak_utilization) } }), h('span', String(new Date(hour.start).getHours()).padStart(2, '0')));
  return [
    h('div.strip', { role: 'img', 'aria-label': 'The peak in each hour. The tables below have the figures.' },
      hours.map(column), h('b', { style: { bottom: height(target) } })),
    h('p.quiet', `The peak in each hour. Solid columns are safe, striped ones are not, and the line is the target of ${percent(target)}.`),
  ];
}

export function showHours({ answer, query }) {
  const scenario = supposing(query);
  const safe = answer.hours.filter((hour) => hour.safe).length;
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  fill($('hours'),
    h('h2', `Safe hours${scenario && ` if ${scenario}`}`),
    h('p', h(safe > 0 ? 'b' : 'b.bad', `It is safe in ${safe || 'none'} of ${count(answer.hours.length, 'hour')}, with no new plan. `),
      `An hour is safe if no traffic is cut off and no link is over ${percent(answer.target_utilization)}`,
      answer.next_failure && ', and if no single failure would then take a link over 100%', `. Times are in ${zone}.`),
    strip(answer),
    safe > 0 && windowTable(answer.windows),
    h('details', { open: safe === 0 && '' }, h('summary', 'Hour by hour'), hourTable(answer.hours)),
    bearInMind(answer.warnings));
}
