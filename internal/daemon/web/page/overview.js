// The live map, with its panel beside it and the trend below.
import { amend } from './address.js';
import { explain, get, Refusal } from './api.js';
import { change, choose, chosen, withFields } from './choice.js';
import { limitOf } from './cut.js';
import { $, fill, h, list, suggest } from './dom.js';
import { findable, heading, inspectorOf } from './inspector.js';
import { NetworkMap } from './map.js';
import { matches } from './names.js';
import { state } from './state.js';
import { summarise } from './summary.js';
import { installed } from './totals.js';
import { trailsOf } from './trails.js';
import { showTrend } from './trend.js';
import { bare, named, number, sentence, utcDay, utcTime } from './units.js';

const map = new NetworkMap($('live-map'), { onChoose: choose });

// besideLoads is how many detours are drawn while the panel is about something else. More would hide the loads.
const besideLoads = 5;

// shown is what the panel was last asked for, and revealed the choice that the map was last turned to.
let shown = {};
let revealed;

const choiceOf = ({ link, node, risk, from, to, find }) => JSON.stringify([link, node, risk, from, to, find]);

async function overview(fields, twin) {
  const wanted = installed(twin, 'detours') > 0 && (fields.detours !== 'hidden' || fields.show === 'detours');
  const query = { class: fields.detour_class ?? '', limit: fields.show === 'detours' ? limitOf('detours') : besideLoads };
  const drawn = wanted || fields.detour_class ? await get('twin/detours', query) : { count: 0, detours: [] };
  const { content, marks } = summarise(fields, twin, drawn);
  const trails = fields.detours === 'hidden' ? [] : trailsOf(drawn.detours, 'after', twin.classes);
  const some = drawn.count > drawn.detours.length && trails.length > 0;
  const note = some && `the ${drawn.detours.length} largest of ${number(drawn.count)}`;
  return { content, note, marks: { ...marks, trails } };
}

function showBar(fields, twin, note) {
  $('map-clock').hidden = !twin.timetable;
  fill($('map-clock'), 'Network time ', h('b', utcTime(twin.time)), ` UTC, ${utcDay(twin.time)}`);
  $('detour-choice').hidden = (installed(twin, 'detours') === 0 && !fields.detour_class) || Boolean(inspectorOf(fields));
  const classes = twin.classes.length > 1 ? twin.classes : [];
  fill($('detour-class'), h('option', { value: '' }, classes.length ? 'all classes' : 'shown'),
    classes.map(({ name }) => h('option', { value: `class ${name}` }, named(name))), h('option', { value: 'hidden' }, 'hidden'));
  $('detour-class').value = fields.detours === 'hidden' ? 'hidden' : fields.detour_class ? `class ${fields.detour_class}` : '';
  fill($('detour-note'), note);
  $('map-bar').hidden = $('map-clock').hidden && $('detour-choice').hidden;
}

$('detour-class').onchange = ({ target: { value } }) => {
  change({ detours: value === 'hidden' ? value : null, detour_class: value.match(/^class (.*)/s)?.[1] });
};

async function showMap() {
  const { twin, status } = state;
  const { at, ...fields } = chosen();
  const silent = status.devices?.filter((device) => !device.up).map((device) => device.node);
  const wanted = { twin, fields: JSON.stringify(fields), silent: JSON.stringify(silent) };
  if (Object.keys(wanted).every((key) => wanted[key] === shown[key])) return;
  const sameFields = wanted.fields === shown.fields;
  const scene = { ...twin, live: true, silent: new Set(silent) };
  // The first picture does not wait for the panel.
  if (revealed === undefined) map.show(scene);
  shown = wanted;
  let panel;
  try {
    panel = await (inspectorOf(fields) ?? overview)(fields, twin, status);
  } catch (error) {
    const unanswered = !(error instanceof Refusal);
    // It is asked again with the next news. Until then the panel that is there is better than none.
    if (unanswered) wanted.twin = null;
    if (unanswered && sameFields) return;
    panel = { content: [heading('Not shown'), h('p', explain(error))] };
  }
  if (shown !== wanted) return;
  fill($('inspector'), panel.content);
  showBar(fields, twin, panel.note);
  map.show({ ...scene, ...panel.marks });
  turnTo(choiceOf(fields), panel.reveal ?? [], at);
}

// turnTo follows a new choice, unless that was made on the map itself, or the page was opened with a view of its own.
function turnTo(choice, nodes, at) {
  const [first, fresh] = [revealed === undefined, choice !== revealed];
  revealed = choice;
  if (!fresh || document.activeElement === map.canvas || (first && at)) return;
  map.reveal(nodes);
  $('inspector').parentElement.scrollTop = 0;
  if (!first && choice !== choiceOf({})) $('inspector').focus();
}

// The address has the camera as at=EAST,NORTH,ZOOM. It is written once the map lies still, since browsers limit how often that may be.
const cameraText = () => [...map.camera.pan, map.camera.zoom].map((value) => Number(value.toFixed(3))).join(',');
const home = cameraText();
let writing;

map.camera.listeners.push(() => {
  clearTimeout(writing);
  writing = setTimeout(() => {
    writing = undefined;
    amend('map', withFields({ at: cameraText() === home ? null : cameraText() }));
  }, 300);
});

function followCamera() {
  const at = chosen().at ?? home;
  const numbers = at.split(',').map(Number);
  if (writing || at === cameraText() || numbers.length !== 3 || !numbers.every(Number.isFinite)) return;
  map.camera.set(numbers.slice(0, 2), numbers[2]);
}

export function showOverview() {
  followCamera();
  showMap();
  showTrend(state.trend, state.status.accuracy);
  const { warnings } = state.twin;
  fill($('warnings'), warnings.length > 0 && h('div.card', h('h2', 'What the twin assumes or doubts'), list(warnings.map(sentence))));
}

suggest($('find-name'), () => findable(state.twin).map((part) => part.name));

// Where several names fit equally, the panel lists them. To guess could show the wrong router.
$('find').onsubmit = (event) => {
  event.preventDefault();
  const typed = bare($('find-name').value);
  if (!typed) return;
  const found = matches(findable(state.twin), typed);
  if (found.length > 0) $('find-name').value = '';
  choose(found.length === 1 ? { [found[0].key]: found[0].name } : { find: typed });
};
