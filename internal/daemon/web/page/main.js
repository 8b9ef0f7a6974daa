// The frame around the views: the controller's state, the headline figures, and which view shows.
import { address, lastAt } from './address.js';
import { showCapacity } from './capacity.js';
import { showDevices } from './devices.js';
import { $, fill, h } from './dom.js';
import { showFlows } from './flows.js';
import { showLogin, takeTokenFromAddress } from './login.js';
import { halt, showNotices } from './notices.js';
import { mayOrder, pause } from './orders.js';
import { showOverview } from './overview.js';
import { showPlans } from './plans.js';
import { blind, follow, noData, onState, state } from './state.js';
import { clock, count, countedLoss, loss, number, percent, seconds } from './units.js';
import { showWaiting } from './waiting.js';
import { showWhatIf } from './whatif.js';

const views = {
  map: { show: showOverview, needsTwin: true },
  flows: { show: showFlows, needsTwin: true },
  plans: { show: showPlans },
  whatif: { show: showWhatIf, needsTwin: true },
  capacity: { show: showCapacity, needsTwin: true },
  devices: { show: showDevices },
};

const figure = (name, value, note, bad) => h('div.card', h('dt', name), h('dd', h(bad ? 'b.bad' : 'b', value), h('small', note)));

function figures({ predicted, measured, applied, cycle, seen, flow_count: flows, estimated_flows: estimated }, { detours, routes }) {
  const counted = (text) => (measured ? `${applied ? 'last counted' : 'counted'} ${text}` : 'not counted');
  const peak = predicted.peak_utilization;
  const over = `over ${count(flows, 'flow')}${estimated ? `, ${number(estimated)} estimated` : ''}`;
  return [
    figure('Peak utilisation', percent(peak), counted(percent(measured?.peak_utilization)), peak > 1),
    figure('Forecast loss', loss(predicted.loss), counted(measured && countedLoss(measured)), predicted.loss > 0.001),
    figure('Forecast delay', seconds(predicted.mean_delay_s || null), over),
    figure('Detours and routes', number(detours + routes), `cycle ${cycle}, ${clock(seen)}`),
  ];
}

function condition() {
  const { status, about, lost, locked } = state;
  if (lost) return [locked ? 'no token' : 'no answer'];
  const { paused, withdrawn } = halt() ?? {};
  const words = [about.demo && 'demo', status.mode, paused && 'paused', withdrawn && 'withdrawn', blind() && 'no data'];
  return [...words, about.read_only && 'read-only'].filter(Boolean);
}

function showControls() {
  const old = noData();
  $('mode').textContent = condition().join(' · ');
  $('mode').classList.toggle('warned', old || Boolean(halt()));
  document.querySelector('main').classList.toggle('stale', old);
  document.title = old || halt() ? `twinroute: ${condition().join(', ')}` : `twinroute${state.status.waiting ? ': a plan waits' : ''}`;
  // It stays when the controller is silent or paused, since what the page knows of that may be a second old.
  $('pause').hidden = !mayOrder();
  $('pause').classList.toggle('quiet', Boolean(halt()));
}

function show() {
  takeTokenFromAddress();
  if (!state.status && !state.lost) return;
  const wanted = address().view || 'map';
  const current = Object.hasOwn(views, wanted) ? wanted : 'map';
  showControls();
  showLogin();
  showNotices(current !== wanted && `The link names a view “${wanted}”, which this page does not have. This is the map.`);
  fill($('figures'), state.twin && figures(state.twin, state.status));
  for (const [name, view] of Object.entries(views)) {
    const tab = document.querySelector(`nav a[href^="#${name}"]`);
    tab.href = lastAt(name);
    tab.ariaCurrent = name === current ? 'page' : null;
    $(`view-${name}`).hidden = name !== current || !state.status || (view.needsTwin && !state.twin);
  }
  showWaiting();
  if (!$(`view-${current}`).hidden) views[current].show();
}

$('pause').onclick = pause;
onState(show);
addEventListener('hashchange', show);
show();
follow();
