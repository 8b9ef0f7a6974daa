// The page's copy of what the controller knows, kept fresh by asking every second.
import { explain, get, getTwin, Refusal } from './api.js';

const every = 1000;
// A tab that is hidden still tells of trouble, in its title.
const everyWhenHidden = 30_000;
const listeners = [];

// A status waits for nothing, so one that is slow means trouble.
const statusTimeout = 10_000;

export const historyLimit = 100;

// lost is when the controller last answered, if it no longer does, and trouble why a part of its answer is missing.
// locked says that it answers, but wants a token that the page does not have.
export const state = { about: null, status: null, twin: null, trend: [], history: [], lost: null, locked: false, trouble: '' };

export const onState = (listener) => listeners.push(listener);

export const redraw = () => listeners.forEach((listener) => listener());

let answered;

async function read() {
  // A reload of the config may change what the token allows.
  const [status, about] = await Promise.all(['status', 'about'].map((path) => get(path, null, AbortSignal.timeout(statusTimeout))));
  const changed = state.lost || state.trouble || JSON.stringify(status) !== JSON.stringify(state.status) || status.role !== 'leader';
  const next = { status, about, lost: null, locked: false, trouble: '' };
  const attempt = (part) => part().catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    next.trouble = explain(error);
  });
  await attempt(async () => {
    next.twin = null;
    next.twin = await getTwin(state.twin);
    if (next.twin !== state.twin) next.trend = (await get('twin/trend')).points;
  });
  if (changed) {
    await attempt(async () => {
      const { decisions, changes } = await get('history', { limit: historyLimit, brief: true });
      next.history = decisions.map((decision, i) => ({ ...decision, count: changes[i] })).reverse();
    });
  }
  Object.assign(state, next);
  answered = new Date();
}

let reading = Promise.resolve();

export function refresh() {
  reading = reading.then(read).catch((error) => {
    state.lost = answered ?? state.lost ?? new Date();
    state.locked = error.status === 401;
    state.trouble = error instanceof Refusal ? explain(error) : '';
  });
  return reading.then(redraw);
}

let polled = 0;

export async function follow() {
  try {
    if (document.hidden && state.status && Date.now() - polled < everyWhenHidden) return;
    polled = Date.now();
    await refresh();
  } finally {
    setTimeout(follow, every);
  }
}

// blind says that the last cycle got no counters, so that all figures are from before.
export const blind = () => Boolean(state.status?.error) && state.status.last_measured !== state.status.last_cycle;

// noData is true while the figures are old, for that reason or because the controller does not answer.
export const noData = () => Boolean(state.lost) || blind();

document.addEventListener('visibilitychange', () => document.hidden || refresh());
