// The panel beside the map for whatever is chosen. Each kind returns its content, its marks for the map, and the nodes to reveal.
import { get, Refusal } from './api.js';
import { change, choose, linkButton, nodeButton, riskButton } from './choice.js';
import { cut, limitOf } from './cut.js';
import { button, facts, h, tab, table } from './dom.js';
import { handoverTable, passFacts } from './handovers.js';
import { byLoad, detourTable, flowTable, linkTable } from './lists.js';
import { loadCell } from './load.js';
import { matches } from './names.js';
import { askWhatIf } from './scenario.js';
import { carried, risksOf } from './totals.js';
import { sharesOf, trailsOf } from './trails.js';
import { arrow, bytes, count, intervalNote, loss, named, percent, rate, seconds, share, span } from './units.js';

export const heading = (text) => h('div.row.spread.title', h('h2', text), button('Close', () => choose()));

const joined = (parts, between) => parts.map((part, i) => [i > 0 && between, part]);

const questions = (name, asked) => h('div.row.questions', Object.entries(asked).filter(([, text]) => text)
  .map(([key, text]) => button(text, () => askWhatIf([[key, name]]), '', `${key} ${name}`)));

const unknown = (kind, name) => new Refusal(404, `${kind} "${name}" is not in the twin`);

function queueFacts(queue, i) {
  const service = queue.strict ? 'strict' : queue.weight && `weight ${Number(queue.weight.toPrecision(3))}`;
  const size = queue.size_bytes ? bytes(queue.size_bytes) : count(queue.size_packets, 'packet');
  const backlog = 'occupancy_bytes' in queue ? `, backlog ${bytes(queue.occupancy_bytes)}` : '';
  return facts([
    [h('b', named(queue.name || `Queue ${i + 1}`)), [queue.classes.map(named).join(', '), service, size].filter(Boolean).join('; ')],
    ['Offered', rate(queue.offered_bps)],
    queue.offered_bps > 0 && ['Forecast', `delay ${seconds(queue.delay_s)}, jitter ${seconds(queue.jitter_s)}, loss ${loss(queue.loss)}`],
    'counted_loss' in queue && ['Counted', `loss ${loss(queue.counted_loss)}${backlog}`],
  ]);
}

async function inspectLink({ link: name }, twin) {
  const [link, over] = await Promise.all([
    get('twin/link', { name, limit: limitOf('flows') }), get('twin/detours', { link: name, limit: limitOf('detours') }),
  ]);
  const sharing = twin.links.filter((other) => other.risks?.some((risk) => link.risks?.includes(risk)));
  return {
    reveal: [link.from, link.to],
    marks: {
      chosenLink: name, trails: trailsOf(over.detours, 'after', twin.classes),
      marked: new Set(sharing.map((other) => other.name)), markedAs: 'fails with it',
    },
    content: [
      heading(named(name)),
      facts([
        ['From', [nodeButton(link.from), ' to ', nodeButton(link.to)]],
        ['Utilisation', [loadCell(link), link.up && ` of ${rate(link.capacity_bps)}`]],
        link.up && 'counted_utilization' in link && ['By its counters', percent(link.counted_utilization)],
        link.members > 0 && ['Bundle', `${count(link.members, 'member')} of ${rate(link.capacity_bps / link.members)}`],
        link.risks && ['Shared risks', joined(link.risks.map(riskButton), ', ')],
        ...passFacts(link, twin),
        ['Propagation', seconds(link.delay_s)],
        ['Metric', [link.metric, link.costed_out && h('b', ', so it is costed out')]],
      ]),
      link.up && questions(name, {
        fail_link: 'What if it fails?', fail_member: link.members > 1 && 'Or loses a member?',
        drain_link: 'Or is drained?', cost_out: !link.costed_out && 'Or is costed out?',
      }),
      h('h3', `Queues (${link.scheduler})`),
      link.queues.map(queueFacts),
      link.flow_count > 0 && [h('h3', 'Largest flows'), flowTable('On this link', link.flows, link.flow_count, twin)],
      over.count > 0 && [h('h3', 'Detours over it'), detourTable(over, twin)],
    ],
  };
}

async function inspectNode({ node: name }, twin, status) {
  const node = twin.nodes.find((candidate) => candidate.name === name);
  if (!node) throw unknown('node', name);
  const [flows, held] = await Promise.all([
    get('twin/flows/largest', { from: name, limit: limitOf('flows') }), get('twin/detours', { node: name, limit: limitOf('detours') }),
  ]);
  const device = status.devices?.find((candidate) => candidate.node === name);
  const links = twin.links.filter((link) => link.from === name);
  const handovers = handoverTable(links, twin);
  return {
    reveal: [name, ...links.map((link) => link.to)],
    marks: { chosen: new Set([name]), chosenNode: name, trails: trailsOf(held.detours, 'after', twin.classes) },
    content: [
      heading(named(name)),
      facts([
        ['Kind', `${node.kind}${node.managed ? '' : ', not steered'}`],
        device && ['Telemetry', device.up ? 'streaming' : [h('span.bad', 'none comes. '), h('a', { href: '#devices' }, 'See why')]],
        links.length > 0 && links.every((link) => link.costed_out) && ['Maintenance', 'all its links are costed out'],
        ['Our detours', node.detours],
        ['Our routes', node.routes],
        node.altitude_m && ['Altitude', `${Math.round(node.altitude_m / 1000)} km`],
        node.guessed && ['Position', 'not known, so it is drawn beside a neighbour'],
      ]),
      questions(name, { fail_node: 'What if it fails?', drain_node: 'Or is drained?', cost_out_node: 'Or is costed out?' }),
      links.length > 0 && [h('h3', 'Links from here'), linkTable('links', byLoad(links))],
      handovers && [h('h3', 'Next handovers'), handovers],
      held.count > 0 && [h('h3', 'Detours from here'), detourTable(held, twin)],
      flows.count > 0 && [h('h3', 'Largest flows from here'), flowTable('Rate', flows.flows, flows.count, twin)],
    ],
  };
}

function inspectRisk({ risk: name }, twin) {
  const links = risksOf(twin).get(name);
  if (!links) throw unknown('risk', name);
  return {
    reveal: links.flatMap((link) => [link.from, link.to]),
    marks: { marked: new Set(links.map((link) => link.name)), markedAs: named(name) },
    content: [
      heading(named(name)),
      h('p', `These links share this risk, and would fail together. They carry ${rate(carried(links))}.`),
      questions(name, { fail_risk: 'What if it fails?' }),
      linkTable('links', byLoad(links)),
    ],
  };
}

function flowFacts(flow, twin) {
  const { interval, probed } = flow;
  const kind = twin.classes.find(({ name }) => name === flow.class);
  const figure = (format, value, ends, target, measured) => [
    h(target && !(value != null && value <= target) ? 'span.bad' : 'span', value == null ? 'nothing arrives' : format(value)),
    interval && value != null && span(format, ...ends) && h('span.quiet', ` (${span(format, ...ends)})`),
    target > 0 && h('div.quiet', `the target is ${format(target)}`),
    measured != null && h('div', `probes measure ${format(measured)}`),
  ];
  return facts([
    ['Rate', `${rate(flow.rate_bps)}, ${flow.estimated ? 'estimated from the links’ counters' : 'measured'}`],
    ['Forecast delay', figure(seconds, flow.delay_s, [interval?.delay_low_s, interval?.delay_high_s], kind?.max_delay_s, probed?.delay_s)],
    flow.jitter_s != null && ['Forecast jitter', figure(seconds, flow.jitter_s, [0, 0], 0, probed?.jitter_s)],
    ['Forecast loss', figure(loss, flow.loss, [interval?.loss_low, interval?.loss_high], kind?.max_loss, probed?.loss)],
  ]);
}

const pathTable = (paths) =>
  table(['Share#', 'Way'], paths.map((path) => [share(path.share), joined(path.nodes.map(nodeButton), ' → ')]));

function pathsOf(flow) {
  if (flow.paths.length === 0) return h('p.bad', 'It has no path.');
  const listed = flow.paths.reduce((sum, path) => sum + path.share, 0);
  return [
    h('h3', flow.usual_paths ? 'Paths, with its detour' : 'Paths'),
    pathTable(flow.paths),
    listed < 0.995 && h('p.quiet', `These carry ${percent(listed)} of it. The map shows every link that it takes.`),
    flow.usual_paths && [h('h3', 'Without the detour'), pathTable(flow.usual_paths)],
  ];
}

async function inspectPair({ from = '', to = '', class: wanted }, twin) {
  if (wanted && !twin.classes.some(({ name }) => name === wanted)) throw unknown('class', wanted);
  const { flows } = await get('twin/paths', { from, to });
  const flow = wanted ? flows.find((one) => one.class === wanted) : flows.find((one) => one.usual_paths) ?? flows[0];
  const tabOf = (one) => tab(named(one.class), one === flow, () => change({ class: one.class }));
  return {
    reveal: [from, to, ...flow?.paths.flatMap((path) => path.nodes) ?? []],
    marks: {
      chosen: new Set([from, to]), shares: new Map(flow?.links.map((link) => [link.name, link.share])),
      usual: sharesOf(flow?.usual_paths ?? []),
    },
    content: [
      heading(arrow([from, to])),
      twin.classes.length > 1 && flows.length > 0 && h('div.tabs', flows.map(tabOf)),
      !flow ? h('p', `There is no ${wanted ? `${named(wanted)} ` : ''}traffic between them.`) : [
        flowFacts(flow, twin),
        flow.interval && h('p.quiet', intervalNote),
        pathsOf(flow),
      ],
    ],
  };
}

// findable lists all that the search box can find, each with the key that chooses it.
export const findable = (twin) => [
  ...twin.nodes.map(({ name }) => ({ name, key: 'node' })),
  ...twin.links.map(({ name }) => ({ name, key: 'link' })),
  ...[...risksOf(twin).keys()].map((name) => ({ name, key: 'risk' })),
];

function inspectMatches({ find }, twin) {
  const found = matches(findable(twin), find);
  const buttons = { node: nodeButton, link: linkButton, risk: riskButton };
  return {
    content: [
      heading(`Names with “${named(find)}”`),
      found.length === 0 ? h('p', 'No node, link or risk has such a name.')
        : table(['Name', 'Kind'], found.slice(0, limitOf('names')).map(({ name, key }) => [buttons[key](name), key])),
      cut('names', found.length),
    ],
  };
}

const inspectors = { link: inspectLink, node: inspectNode, risk: inspectRisk, from: inspectPair, to: inspectPair, find: inspectMatches };

// inspectorOf returns the function for what the address chooses, if it chooses anything.
export const inspectorOf = (fields) => inspectors[Object.keys(inspectors).find((key) => key in fields)];
