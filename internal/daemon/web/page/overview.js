// The live map, with the trend below.
import { choice, choose, onChoice } from './choice.js';
import { $, fill, h, list, suggest } from './dom.js';
import { inspect } from './inspector.js';
import { NetworkMap } from './map.js';
import { state } from './state.js';
import { showTrend } from './trend.js';

const map = new NetworkMap($('live-map'), { onChoose: choose });
let shown = [];

async function showMap() {
  const { twin, status } = state;
  const wanted = [twin, choice, JSON.stringify(status.devices)];
  if (wanted.every((part, i) => part === shown[i])) return;
  shown = wanted;
  const { content, marks } = await inspect(choice, twin, status);
  if (shown !== wanted) return;
  fill($('inspector'), content);
  map.show({ ...twin, ...marks, live: true, silent: new Set(status.devices?.filter((device) => !device.up).map((device) => device.node)) });
}

export function showOverview() {
  showMap();
  showTrend(state.trend);
  const { warnings } = state.twin;
  fill($('warnings'), warnings.length > 0 && h('div.card', h('h2', 'What the twin assumes or doubts'), list(warnings)));
}

onChoice(async () => {
  await showMap();
  if (!choice || document.activeElement === map.canvas) return;
  map.reveal([choice.node, choice.from, choice.to, state.twin.links.find((link) => link.name === choice.link)?.from]);
  $('inspector').focus();
});

const names = () => [...state.twin.nodes, ...state.twin.links].map((part) => part.name);
suggest($('find-name'), names);
$('find-name').oninput = () => $('find-name').setCustomValidity('');
$('find').onsubmit = (event) => {
  event.preventDefault();
  const typed = $('find-name').value.trim();
  const name = names().includes(typed) ? typed : names().find((candidate) => candidate.toLowerCase().includes(typed.toLowerCase()));
  if (name === undefined) {
    $('find-name').setCustomValidity('No node or link has that name.');
    $('find').reportValidity();
    return;
  }
  $('find-name').value = '';
  choose(state.twin.nodes.some((node) => node.name === name) ? { node: name } : { link: name });
};
