import { address, amend } from './address.js';
import { stacked } from './cells.js';
import { nodeButton } from './choice.js';
import { $, details, fill, h, leftOut } from './dom.js';
import { loadBar } from './load.js';
import { state } from './state.js';
import { bare, count, named, number } from './units.js';

const listed = 200;

const causes = [
  [/connection refused/i, 'refuses the connection'],
  [/Unauthenticated|PermissionDenied/, 'refuses the login'],
  [/x509|tls:|handshake/i, 'TLS fails'],
  [/no such host/i, 'its name is unknown'],
];

function silence({ node, error }) {
  const cause = causes.find(([pattern]) => pattern.test(error))?.[1] ?? 'no data';
  return details(error, h('span.bad', cause), `silence ${node}`);
}

function row(device, node, links = []) {
  return [
    node ? nodeButton(device.node) : named(device.node),
    device.up ? 'streaming' : silence(device),
    node && `${node.kind}${node.managed ? '' : ', not steered'}`,
    node && number(node.detours),
    node && number(node.routes),
    node && `${links.filter((link) => link.up).length} of ${links.length}`,
    links.length > 0 && loadBar(Math.max(...links.map((link) => link.utilization))),
  ];
}

export function showDevices() {
  const devices = state.status.devices ?? [];
  const nodes = new Map(state.twin?.nodes.map((node) => [node.name, node]));
  const links = Map.groupBy(state.twin?.links ?? [], (link) => link.from);
  const typed = address().query.get('filter') ?? '';
  if ($('device-filter').value !== typed) $('device-filter').value = typed;
  const filter = bare(typed).toLowerCase();
  const matching = devices.filter((device) => device.node.toLowerCase().includes(filter)).sort((a, b) => a.up - b.up);
  const streaming = devices.filter((device) => device.up).length;
  $('device-count').textContent = state.status.devices
    ? `${number(streaming)} of ${count(devices.length, 'device')} streaming` : 'Nothing is known of the devices here yet';
  const headings = ['Device', 'Telemetry', 'Kind', 'Our detours#', 'Our routes#', 'Links up#', 'Busiest link#'];
  const rows = matching.slice(0, listed).map((device) => row(device, nodes.get(device.node), links.get(device.node)));
  const none = devices.length > 0 && h('p', `No device’s name has “${named(typed)}” in it.`);
  fill($('devices'), rows.length > 0 ? stacked(headings, rows) : none, leftOut(listed, matching.length));
}

$('device-filter').oninput = ({ target }) => {
  amend('devices', target.value ? { filter: target.value } : {});
  showDevices();
};
