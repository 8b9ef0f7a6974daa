// The frame around the views: the controller's state, the headline figures, and which view shows.
import { address, amend, lastAt } from './address.js';
import { keepToken, logIn } from './api.js';
import { showCapacity } from './capacity.js';
import { showDevices } from './devices.js';
import { $, button, fill, h } from './dom.js';
import { showFlows } from './flows.js';
import { give } from './orders.js';
import { showOverview } from './overview.js';
import { showPlans } from './plans.js';
import { follow, onState, refresh, state } from './state.js';
import { clock, count, loss, percent, rate, seconds, sentence } from './units.js';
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

async function unlock() {
  let title = 'This page needs the token';
  while (state.locked && await logIn(title)) {
    await refresh();
    title = 'That is not the token';
  }
}

function notices() {
  const { status, twin, lost, locked, trouble } = state;
  if (locked) {
    const why = status ? `The controller no longer takes this page's token, as after a restart. What is shown is from before ${clock(lost)}. ` : 'This page needs the token. ';
    return [[why, button('Enter the token', unlock)]];
  }
  if (lost) {
    return [`The controller has not answered since ${clock(lost)}${trouble && ` (${trouble})`}. ${twin ? 'What is shown is from before then. ' : ''}The page keeps trying.`];
  }
  const silent = status.devices?.filter((device) => !device.up).length;
  return [
    status.role === 'follower' ? `This replica stands by. ${status.leader ? `“${status.leader}” leads, and has the twin.` : 'No replica leads.'}` : sentence(trouble),
    status.error && `The last cycle failed: ${status.error}.${twin ? ` What is shown is from ${clock(twin.seen)}.` : ''}`,
    status.journal_error && sentence(status.journal_error),
    status.withdrawn && `Everything was withdrawn, since ${status.withdrawn}. Nothing is sent until you resume.`,
    status.reload_error && `The config was not reloaded: ${status.reload_error}.`,
    silent > 0 && [`No telemetry comes from ${count(silent, 'device')}. `, h('a', { href: '#devices' }, 'See which')],
    twin?.predicted.unrouted_bps > 0 && `${rate(twin.predicted.unrouted_bps)} has no path.`,
  ].filter(Boolean);
}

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

function showControls() {
  const { status, about, lost, locked } = state;
  const halted = Boolean(status?.paused || status?.withdrawn);
  $('mode').textContent = lost ? (locked ? 'no token' : 'no answer') : [about.demo && 'demo', status.mode, status.paused && 'paused', status.withdrawn && 'withdrawn'].filter(Boolean).join(' · ');
  $('pause').hidden = Boolean(lost) || status.role !== 'leader';
  $('pause').textContent = halted ? 'Resume' : 'Pause';
  $('pause').onclick = () => give(halted ? 'resume' : 'pause');
}

function show() {
  if (location.hash.startsWith('#token=')) {
    keepToken(location.hash);
    amend('map');
  }
  if (!state.status && !state.lost) return;
  const current = Object.hasOwn(views, address().view) ? address().view : 'map';
  showControls();
  fill($('notices'), notices().map((text) => h('div.notice', h('p', [text]))));
  showFigures();
  showWaiting();
  for (const [name, view] of Object.entries(views)) {
    const tab = document.querySelector(`nav a[href^="#${name}"]`);
    tab.href = lastAt(name);
    tab.ariaCurrent = name === current ? 'page' : null;
    $(`view-${name}`).hidden = name !== current || !state.status || (view.needsTwin && !state.twin);
  }
  if (!$(`view-${current}`).hidden) views[current].show();
}

onState(show);
addEventListener('hashchange', show);
show();
follow();
