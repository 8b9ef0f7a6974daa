// What an operator must know before trusting the page: whether it is live, and whether the controller is at work.
import { $, button, details, fill, h } from './dom.js';
import { logIn } from './login.js';
import { brief } from './messages.js';
import { mayOrder, orderButton, resume } from './orders.js';
import { who } from './progress.js';
import { blind, state } from './state.js';
import { clock, count, named, rate, sentence } from './units.js';

const notice = (kind, title, text, more, action) => h(`div.${kind}`, h('div', h('p', title && h('b', `${title} `), text), more), action);

const warning = (title, text, more, action) => notice('notice', title, text, more, action);

// halt says what holds plans back, if anything. A follower's status does not say, but the journal is the same for all.
export function halt() {
  const { status, history } = state;
  if (status?.role !== 'follower') return status && (status.paused || status.withdrawn) ? status : null;
  const pauses = (d) => d.kind === 'rollback' && d.reason?.endsWith(', and pause');
  const last = history.find((d) => ['pause', 'withdrawal', 'resume'].includes(d.kind) || pauses(d));
  if (!last || last.kind === 'resume') return null;
  const withdrawn = last.kind === 'withdrawal' && last.reason;
  return { paused: !withdrawn, withdrawn, brake: last.order && { ...last.order, decision: last.id } };
}

function contact() {
  const { status, twin, lost, locked, trouble } = state;
  if (locked) {
    const title = status ? 'The controller no longer takes this page’s token.' : 'This page needs a token.';
    const text = status && `That happens after a restart, or when a token is revoked. What is shown is from ${clock(lost)}.`;
    return warning(title, text, null, button('Enter the token', () => logIn(), 'primary'));
  }
  return notice('notice.alarm', `The controller has not answered since ${clock(lost)}.`,
    `${twin ? 'What is shown is from then. ' : ''}The page keeps trying.`, brief(trouble));
}

function halted() {
  const { withdrawn, brake } = halt();
  const by = brake ? ` by ${who(brake)} at ${clock(brake.time)}` : '';
  const next = { auto: 'Plans are then sent without approval.', approve: 'Plans can then be approved again.' }[state.status.mode] ?? '';
  const question = `${withdrawn ? 'End the withdrawal' : 'End the pause'}${brake && !withdrawn ? ` ordered${by}` : ''}? ${next}`;
  const action = mayOrder() && orderButton('Resume', () => resume(brake, question), '', `resume ${brake?.decision} ${state.status.mode}`);
  if (withdrawn) return warning(`Everything was withdrawn, since ${withdrawn}.`, 'Nothing is sent until someone resumes.', null, action);
  return warning(`Paused${by}.`, 'No plan is sent. What is installed stays, and repairs go on.', null, action);
}

function telemetry() {
  const { status, twin } = state;
  const silent = status.devices?.filter((device) => !device.up).length;
  const which = silent > 0 && [`No telemetry comes from ${count(silent, 'device')}. `, h('a', { href: '#devices' }, 'See which')];
  if (blind()) {
    const title = status.last_measured ? `No data since ${clock(status.last_measured)}.` : 'No data has come yet.';
    return notice('notice.alarm', title, [twin && 'What is shown in grey is old. ', 'No plan is made. ', which], details(status.error));
  }
  const failed = status.error && status.error !== status.journal_error;
  return [
    failed && warning('The last cycle failed.', '', brief(status.error)),
    which && warning('', which),
  ];
}

// drift is what a device has lost or gained, and the controller may not put back.
function drift() {
  const [d] = state.history;
  return d?.kind === 'drift' && d.outcome === 'refused' && d.guard === 'paused' && halt() &&
    warning(sentence(d.reason), ['The pause keeps it from being put back. ', h('a', { href: `#plans?id=${d.id}` }, 'See what')]);
}

function follower({ leader }) {
  const text = leader ? `“${named(leader)}” leads, and has the twin. Orders given here are passed on to it.` : 'No replica leads.';
  return warning('This replica stands by.', text);
}

function notices() {
  const { status, twin, lost, trouble } = state;
  if (lost) return contact();
  return [
    telemetry(),
    halt() && halted(),
    drift(),
    status.role === 'follower' ? follower(status) : trouble && !blind() && warning('', '', brief(trouble)),
    status.journal_error && warning('The journal is out of order.', 'Only repairs are made.', details(status.journal_error)),
    status.reload_error && warning('The config was not reloaded.', 'The old one stays in force.', brief(status.reload_error)),
    status.restart_needed && warning('The controller needs a restart.',
      `A reload cannot take up the change to ${status.restart_needed.join(', ')}.`),
    twin?.predicted.unrouted_bps > 0 && !blind() && warning('', `${rate(twin.predicted.unrouted_bps)} has no path.`),
  ];
}

export const showNotices = (...more) => fill($('notices'), notices(), more.map((text) => text && warning('', text)));
