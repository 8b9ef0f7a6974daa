// The panel beside the map while nothing is chosen. Each of its tabs returns its content, and its marks for the map.
import { change, riskButton } from './choice.js';
import { cut, limitOf } from './cut.js';
import { h, tab, table } from './dom.js';
import { handoverTable } from './handovers.js';
import { byLoad, detourTable, linkTable } from './lists.js';
import { hasFailed, maintenanceOf } from './load.js';
import { carried, installed, risksOf } from './totals.js';
import { count, number, rate } from './units.js';

// The links that are down have a list of their own, so that neither kind can push the other out of sight.
function linksTab(twin) {
  const [down, inWorks] = [twin.links.filter(hasFailed), twin.links.filter(maintenanceOf)];
  return {
    content: [
      h('h2', 'Busiest links'),
      linkTable('links', byLoad(twin.links.filter((link) => link.up)), down.length + inWorks.length > 0 ? 5 : 12),
      down.length > 0 && [h('h2.bad', `${count(down.length, 'link')} down`), linkTable('down', down, 4)],
      inWorks.length > 0 && [h('h2', `${count(inWorks.length, 'link')} costed out`), linkTable('costed-out', byLoad(inWorks), 4)],
    ],
  };
}

function detoursTab(twin, drawn) {
  const routes = installed(twin, 'routes');
  return {
    marks: { faded: drawn.detours.length > 0 },
    content: [
      h('h2', 'Installed detours'),
      drawn.count > 0 && detourTable(drawn, twin),
      drawn.count === 0 && h('p.quiet', installed(twin, 'detours') > 0 ? 'None is for that class.' : 'There are none.'),
      routes > 0 && h('p.quiet', `The devices also hold ${count(routes, 'route')} of ours. Choose a flow to see where they lead it.`),
    ],
  };
}

function risksTab(twin) {
  const risks = [...risksOf(twin)].sort(([, a], [, b]) => carried(b) - carried(a));
  return {
    marks: { marked: new Set(risks.flatMap(([, links]) => links.map((link) => link.name))), markedAs: 'shares a risk' },
    content: [
      h('h2', 'Shared risks'),
      h('p.quiet', 'Links that share a risk, such as a duct, fail together.'),
      table(['Risk', 'Links#', 'They carry#'],
        risks.slice(0, limitOf('risks')).map(([name, links]) => [riskButton(name), links.length, rate(carried(links))])),
      cut('risks', risks.length),
    ],
  };
}

const handoversTab = (twin) => ({
  content: [h('h2', 'Next handovers'), handoverTable(twin.links, twin) || h('p.quiet', 'No link that is up has an end in the timetable.')],
});

const tabs = {
  links: { title: () => 'Links', show: linksTab },
  detours: { title: (twin) => `Detours (${number(installed(twin, 'detours'))})`, show: detoursTab },
  risks: { title: (twin) => twin.links.some((link) => link.risks) && 'Risks', show: risksTab },
  handovers: { title: (twin) => twin.timetable && 'Handovers', show: handoversTab },
};

// summarise takes the detours that are on the map.
export function summarise({ show = 'links' }, twin, drawn) {
  const offered = Object.keys(tabs).filter((key) => tabs[key].title(twin));
  const open = offered.includes(show) ? show : 'links';
  const { content, marks } = tabs[open].show(twin, drawn);
  const tabOf = (key) => tab(tabs[key].title(twin), key === open, () => change({ show: key, all: null }), key);
  const unknown = open !== show && h('p.notice', `This network has no list of “${show}”.`);
  return { marks, content: [h('div.tabs', offered.map(tabOf)), unknown, content] };
}
