const three = (x) => String(Number(x.toPrecision(3)));

function scaled(x, units) {
  if (x == null) return '–';
  const [size, name] = units.find(([size]) => Number(x.toPrecision(3)) >= size) ?? units.at(-1);
  return x === 0 ? '0' : `${three(x / size)}\u00a0${name}`;
}

export const rate = (x) => scaled(x, [[1e12, 'Tbit/s'], [1e9, 'Gbit/s'], [1e6, 'Mbit/s'], [1e3, 'kbit/s'], [1, 'bit/s']]);
export const seconds = (x) => scaled(x, [[1, 's'], [1e-3, 'ms'], [1e-6, 'µs'], [1e-9, 'ns']]);
export const bytes = (x) => scaled(x, [[1e6, 'MB'], [1e3, 'kB'], [1, 'B']]);
export const percent = (x) => (x == null ? '–' : `${Math.round(100 * x)}%`);
export const share = (x) => (x < 0.005 ? '<1%' : percent(x));

export function loss(x) {
  if (x == null) return '–';
  if (x < 5e-5) return x > 0 ? '<0.01%' : '0%';
  return `${(100 * x).toFixed(x < 0.1 ? 2 : 1)}%`;
}

// A forecast's loss is a share of packets. Some devices count their drops only in bits, and a share of those can be twice as large.
export const packetLoss = (measured) => measured.packet_loss ?? (measured.loss === 0 ? 0 : undefined);
export const countedLoss = (measured) => (packetLoss(measured) == null ? `${loss(measured.loss)} of bits` : loss(packetLoss(measured)));

export const number = (n) => n.toLocaleString('en');
export const count = (n, thing) => `${number(n)} ${thing}${n === 1 ? '' : 's'}`;
export const notListed = (n) => `${number(n)} more ${n === 1 ? 'is' : 'are'} not listed.`;

export function clock(time) {
  const at = new Date(time);
  return at.toDateString() === new Date().toDateString() ? at.toLocaleTimeString('en-GB') : at.toLocaleString('en-GB');
}

const rightToLeft = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u202a-\u202e\u2066-\u2069]/;

// named isolates a name that runs right to left, which would otherwise swap places with its neighbours.
export const named = (name) => (rightToLeft.test(name) ? `\u2068${name}\u2069` : name);

// bare takes the spaces and the unseen marks off a text that was typed or pasted. A name copied from this page has named's.
export const bare = (text) => text.replace(/[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/g, '').trim();

export const arrow = (names, sign = '→') => names.map(named).join(` ${sign} `);

export const forClass = (name) => (name ? ` (${named(name)})` : '');

// sentence finishes a phrase of the controller's, which puts names in quotes.
export function sentence(text) {
  const isolated = text?.replace(/"[^"]*"/g, named);
  return text ? isolated[0].toUpperCase() + isolated.slice(1).replace(/\.?$/, '.') : '';
}

export const intervalNote = 'A forecast’s interval should hold the true figure nine times in ten.';

// span writes an interval, as "5.8 to 6.1 ms". It is empty if both ends read the same.
export function span(format, low, high) {
  const [from, to] = [format(low), format(high)];
  const unit = (text) => text.match(/\u00a0.*/)?.[0];
  if (from === to) return '';
  return `${unit(from) === unit(to) ? from.split('\u00a0')[0] : from} to ${to}`;
}

// lapse writes a length of time in milliseconds, to two units at most.
export function lapse(milliseconds) {
  const whole = Math.round(Math.abs(milliseconds) / 1000);
  if (whole < 100) return `${whole}\u00a0s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}\u00a0min${whole % 60 ? ` ${whole % 60}\u00a0s` : ''}`;
  return `${Math.floor(whole / 3600)}\u00a0h ${Math.floor(whole % 3600 / 60)}\u00a0min`;
}

// A timetable is in UTC, wherever it is read.
export const utcDay = (time) => new Date(time).toISOString().slice(0, 10);
export const utcTime = (time) => new Date(time).toISOString().slice(11, 19);
