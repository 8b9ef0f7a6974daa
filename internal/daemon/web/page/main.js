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
import { blind, follow, onState, state } from './state.js';
import { clock, count, loss, percent, seconds } from './units.js';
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

function showFigures() {
  const { twin, status } = state;
  const figure = (name, value, note, bad) => h('div.card', h('dt', name), h('dd', h(bad ? 'b.bad' : 'b', value), h('small', note)));
  const counted = (format, key) => (twin.measured ? `${twin.applied ? 'last counted' : 'counted'} ${format(twin.measured[key])}` : 'not counted');
  const estimated = twin?.flows.filter((flow) => flow.estimated).length;
  fill($('figures'), twin && [
    figure('Peak utilisation', percent(twin.predicted.peak_utilization), counted(percent, 'peak_utilization'), twin.predicted.peak_utilization > 1),
    figure('Forecast loss', loss(twin.predicted.loss), counted(loss, 'loss'), twin.predicted.loss > 0.001),
    figure('Forecast delay', seconds(twin.predicted.mean_delay_s || null), `over ${count(twin.flows.length, 'flow')}${estimated ? `, ${estimated.toLocaleString('en')} estimated` : ''}`),
    figure('Detours and routes', (status.detours + status.routes).toLocaleString('en'), `cycle ${twin.cycle}, ${clock(twin.seen)}`),
  ]);
}

function condition() {
  const { status, about, lost, locked } = state;
  if (lost) return [locked ? 'no token' : 'no answer'];
  const { paused, withdrawn } = halt() ?? {};
  const words = [about.demo && 'demo', status.mode, paused && 'paused', withdrawn && 'withdrawn', blind() && 'no data'];
  return [...words, about.read_only && 'read-only'].filter(Boolean);
}

function showControls() {
  const old = Boolean(state.lost) || blind();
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
  showFigures();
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
