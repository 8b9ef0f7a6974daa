import { h } from './dom.js';
import { token } from './token.js';
import { sentence } from './units.js';

// Refusal is an answer from the controller. Any other error means that there was none.
export class Refusal extends Error {
  // decision is what an order had begun before it failed, if anything.
  constructor(status, message, decision) {
    super(message);
    this.status = status;
    this.decision = decision;
  }
}

// explain turns any failed request into a plain sentence. A browser's own words, such as "Failed to fetch", help nobody.
export function explain(error) {
  if (error instanceof Refusal) return error.status === 401 ? 'The controller does not take this page’s token.' : sentence(error.message);
  if (error.name === 'TimeoutError') return 'The controller took too long to answer.';
  if (error.name === 'AbortError') return 'The request was cancelled.';
  if (error.name === 'SyntaxError') return 'The answer could not be read. Something other than the controller may have sent it.';
  return 'The controller did not answer.';
}

const pollTimeout = 30_000;

async function request(path, options = {}) {
  // Against the origin, since a browser will not fetch from an address that has a login in it.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  const headers = { ...options.headers, ...(token() && { Authorization: `Bearer ${token()}` }) };
  const response = await fetch(url, { ...options, headers });
  if (!response.ok && response.status !== 304) {
    const body = await response.json().catch(() => ({}));
    throw new Refusal(response.status, body.error ?? `the controller answered ${response.status}`, body.decision);
  }
  return response;
}

export async function get(path, query, signal = AbortSignal.timeout(pollTimeout)) {
  return (await request(query ? `${path}?${new URLSearchParams(query)}` : path, { signal })).json();
}

// getTwin returns the twin that it is given, if that is still the latest.
export async function getTwin(known) {
  const headers = known ? { 'If-None-Match': known.tag } : {};
  const response = await request('twin?brief=true', { headers, signal: AbortSignal.timeout(pollTimeout) });
  return response.status === 304 ? known : { ...await response.json(), tag: response.headers.get('ETag') };
}

// getDecision has only the largest changes of a large plan. count and undoCount say how many there are in all.
export async function getDecision(id) {
  const excerpt = await get(`decisions/${id}/excerpt`);
  return { ...excerpt.decision, count: excerpt.change_count, undoCount: excerpt.undo_count };
}

// download saves an answer as a file. A plain link would not send the token.
export async function download(path, name) {
  const href = URL.createObjectURL(await (await request(path)).blob());
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// order is carried out at most once for a key, even if the browser sends it again.
// Its answer is not read, since that is the whole decision, which for a constellation is many megabytes.
export async function order(path, key) {
  const response = await request(path, { method: 'POST', headers: { 'Idempotency-Key': key } });
  await response.body?.cancel();
}
