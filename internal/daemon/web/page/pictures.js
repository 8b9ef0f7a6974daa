// A decision's network before and after, with the paths that traffic leaves and those that it takes instead.
import { amend } from './address.js';
import { chosen, withFields } from './choice.js';
import { $, fill, h } from './dom.js';
import { twoMaps } from './map.js';
import { mostDrawn, moversOf, sharesOf, trailsOf } from './trails.js';
import { arrow, count, forClass, named, notListed, rate } from './units.js';

const classChoice = h('select', { onchange: () => pick({ class: classChoice.value, change: null }) });
const changeChoice = h('select', { onchange: () => pick({ change: changeChoice.value }) });
const classLabel = h('label', 'Class ', classChoice);
const note = h('span.quiet');
const bar = h('div.row.picture-bar', classLabel, h('label', 'Paths of ', changeChoice), note);
const showMaps = twoMaps($('pictures'));
$('pictures').before(bar);

let shown;

function pick(fields) {
  amend('plans', withFields({ id: shown.d.id, ...fields }));
  draw();
}

const title = ({ node, to, class: name, traffic }) => `${arrow([node, to])}${forClass(name)}, ${rate(traffic.moved_bps)}`;

function marksOf(side, one, some, { d, picture }) {
  if (one) return { chosen: new Set([one.node, one.to]), shares: sharesOf(one.traffic[`paths_${side}`]) };
  // A repair and a change of queues have no paths, so their nodes stand out instead.
  if (some.length === 0) return { chosen: new Set(d.changes.length <= 20 ? d.changes.map((change) => change.node) : []) };
  return { trails: trailsOf(some, side, picture.classes), trailsAre: side === 'before' ? 'old path' : 'new path' };
}

// In the address, a change is its place in the decision's list, from 1.
function draw() {
  const { d, picture, links } = shown;
  const fields = chosen();
  shown.hash = location.hash;
  const kind = picture.classes.includes(fields.class) ? fields.class : '';
  const moving = moversOf(d.changes.filter((change) => !kind || !change.class || change.class === kind));
  const one = moving.find((change) => change === d.changes[fields.change - 1]);
  const some = d.count > d.changes.length;
  const among = count(some ? d.count : moving.length, 'change');
  const all = some || moving.length > mostDrawn ? `the ${Math.min(mostDrawn, moving.length)} largest of ${among}` : 'all changes';

  bar.hidden = !d.changes.some((change) => change.traffic?.moved_bps > 0);
  classLabel.hidden = picture.classes.length < 2;
  fill(classChoice, h('option', { value: '' }, 'all'), picture.classes.map((name) => h('option', { value: name }, named(name))));
  fill(changeChoice, h('option', { value: '' }, all),
    moving.map((change) => h('option', { value: d.changes.indexOf(change) + 1 }, title(change))),
    some && h('option', { disabled: '' }, notListed(d.count - d.changes.length)));
  classChoice.value = kind;
  changeChoice.value = one ? fields.change : '';
  fill(note, fields.class && !kind && `There is no class “${named(fields.class)}”. `,
    fields.change && !one && `No change ${fields.change} moves traffic. `,
    kind && moving.length === 0 && (some ? 'None of the largest changes is for that class.' : 'No traffic of that class moves.'));

  const scene = (side) => ({ ...picture, links: links[side], ...marksOf(side, one, moving.slice(0, mostDrawn), shown) });
  showMaps(['Before', scene('before')], ['After', scene('after')]);
}

// followPictures takes up a choice that was made in the address.
export function followPictures() {
  if (!$('pictures').hidden && shown && shown.hash !== location.hash) draw();
}

export function showPictures(d, picture) {
  $('pictures').hidden = !picture?.links;
  if (!picture?.links) return;
  const linksOn = (side) => picture.links.map((link) => ({ ...link, utilization: link[`utilization_${side}`] }));
  shown = { d, picture, links: { before: linksOn('before'), after: linksOn('after') } };
  draw();
}
