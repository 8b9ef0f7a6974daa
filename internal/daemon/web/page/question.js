// A view that puts its address to the twin as a question, and keeps the answer.
import { address, amend, go } from './address.js';
import { explain, get, Refusal } from './api.js';
import { change } from './choice.js';
import { button, fill, h } from './dom.js';
import { moment, twinLags, whyOld } from './freshness.js';
import { noData, refresh, state } from './state.js';
import { clock, count, sentence } from './units.js';

// An old answer that took no longer than this is worked out again when its reader comes back.
const quick = 10_000;
// A part that is added waits this long for the verdict on the one before, so that it does not build on a typo.
const verdictWait = 2000;
// Beyond this many nodes, it is the network's size that makes a question slow.
const largeNetwork = 100;

// isRefused tells a fault in the question from one that may pass. 409 is also a time of which the history cannot tell.
const isRefused = (error, query) => error instanceof Refusal && (error.status === 400 || (error.status === 409 && query.has('at')));

const inWords = (error) => (error instanceof Refusal && error.status < 500 && error.status !== 401
  ? sentence(error.message.replace(/^(bad request|no forecast|planning): /, '')) : explain(error));

export const without = (query, keys) => new URLSearchParams([...query].filter(([key]) => !keys.includes(key)));

export class Question {
  #view;
  #status;
  #requestOf;
  #draw;
  // The answer, the request under way and the last failure each have the key of their request.
  #answer;
  #pending;
  #failure;
  #followed;
  #drawn = [];
  #returned = false;
  #settling;

  // requestOf turns the address's query into {path, query, patience}, or nothing if there is nothing to ask.
  // It may add a subject: an answer then stays on show until another with the same subject has come.
  // draw gets {query, answer, twin, old, refused} whenever one of them changes. There may be no answer.
  constructor({ view, status, requestOf, draw }) {
    [this.#view, this.#status, this.#requestOf, this.#draw] = [view, status, requestOf, draw];
    addEventListener('hashchange', () => {
      if (!this.#inView()) this.#returned = true;
    });
  }

  query() {
    return new URLSearchParams(this.#followed);
  }

  // follow brings the view up to date with the address and the network.
  follow() {
    if (!this.#inView() || !state.twin) return;
    const query = String(address().query);
    if (query !== this.#followed) {
      this.#followed = query;
      this.#move();
    }
    if (this.#returned) this.#freshen();
    this.#show();
  }

  open(query) {
    go(this.#view, query);
    this.follow();
  }

  // propose opens what revise makes of the query, and is told whether that was refused already.
  // If the new one is, propose goes back and returns the reason, so that a typo is not asked again.
  async propose(revise) {
    await this.#settling;
    const before = this.query();
    this.open(revise(this.query(), this.#isRefused()));
    const [proposed, answered] = [this.#followed, this.#pending?.done];
    this.#settling = Promise.race([answered, new Promise((resolve) => setTimeout(resolve, verdictWait))]);
    await answered;
    if (!this.#inView() || this.#followed !== proposed || !this.#isRefused()) return '';
    const { text } = this.#failure;
    amend(this.#view, before);
    this.follow();
    return text;
  }

  #inView() {
    return address().view === this.#view;
  }

  #request() {
    const request = this.#requestOf(this.query());
    const key = request && `${request.path}?${request.query}`;
    return request && { subject: key, ...request, key };
  }

  // current passes on an answer, a request or a failure only if it is for the question in the address.
  #current(part) {
    return part && part.key === this.#request()?.key ? part : undefined;
  }

  #isRefused() {
    return Boolean(this.#current(this.#failure)?.refused);
  }

  #move() {
    if (this.#current(this.#pending)) return;
    this.#pending?.abort.abort();
    this.#pending = this.#failure = undefined;
    if (this.#current(this.#answer)) this.#returned = true;
    else this.#ask();
  }

  #freshen() {
    const answer = this.#current(this.#answer);
    const old = answer && whyOld(answer.moment);
    if (old && (twinLags() || noData())) return;
    this.#returned = false;
    if (old && answer.took < quick && !this.#pending) this.#ask({ unbidden: true });
  }

  #ask({ unbidden = false } = {}) {
    const request = this.#request();
    if (!request) return;
    const pending = { ...request, abort: new AbortController(), began: Date.now(), unbidden };
    [this.#pending, this.#failure] = [pending, undefined];
    pending.done = this.#await(pending);
    this.#show();
  }

  async #await({ key, subject, path, query, abort, began, unbidden }) {
    // The answer is drawn on the page's twin, which must be the one that the controller has.
    await refresh();
    const then = moment();
    try {
      if (!then.twin) throw new Refusal(503, state.trouble || 'there is no twin yet');
      const value = await get(path, query, abort.signal);
      this.#answer = { key, subject, value, moment: then, took: Date.now() - began };
      // Only once, or a network that is steered in every cycle would be asked for ever.
      this.#returned ||= then.lags && !unbidden;
    } catch (error) {
      if (abort.signal.aborted) return;
      this.#failure = { key, text: inWords(error), refused: isRefused(error, query) };
    }
    this.#pending = undefined;
    this.follow();
  }

  #stop() {
    this.#failure = { key: this.#pending.key, text: 'You stopped it before there was an answer.' };
    this.#pending.abort.abort();
    this.#pending = undefined;
    this.#show();
  }

  #show() {
    const answer = this.#answer?.subject === this.#request()?.subject ? this.#answer : undefined;
    const old = answer ? whyOld(answer.moment) : '';
    fill(this.#status, this.#progress() ?? this.#trouble(), old && !this.#pending && this.#oldNotice(answer, old));
    const refused = this.#isRefused();
    const drawn = [this.#followed, answer, Boolean(old), refused];
    if (drawn.every((part, i) => part === this.#drawn[i])) return;
    this.#drawn = drawn;
    this.#draw({ query: this.query(), answer: answer?.value, twin: answer?.moment.twin, old: Boolean(old), refused });
  }

  #progress() {
    if (!this.#pending) return undefined;
    const { patience, began } = this.#pending;
    const size = state.twin?.nodes.length;
    const why = Date.now() - began > quick && size > largeNetwork &&
      ` On a network of ${count(size, 'node')} this can take minutes. You can look at other views meanwhile.`;
    return h('div.call.working', h('p', patience, why), button('Stop', () => this.#stop()));
  }

  #trouble() {
    const failure = this.#current(this.#failure);
    return failure && h('div.notice', h('p', failure.text), !failure.refused && button('Try again', () => this.#ask()));
  }

  #oldNotice(answer, why) {
    return h('div.notice',
      h('p', h('b', `These figures are from ${clock(answer.value.seen)}. `), why),
      !noData() && (twinLags() ? h('p.quiet', 'The next cycle will show the change.') : button('Work them out again', () => this.#ask())));
  }
}

// followTarget puts a target that is typed in percent into the address. Left empty, it is the config's.
// It returns a way to show the address's target.
export function followTarget(input) {
  const key = 'target_utilization';
  const rounded = (x) => String(Number(x.toPrecision(6)));
  input.onchange = () => input.reportValidity() && change({ [key]: input.value && rounded(input.value / 100) });
  return (query, answer) => {
    if (document.activeElement !== input) input.value = Number(query.get(key)) ? rounded(100 * query.get(key)) : '';
    if (answer && !query.has(key)) input.placeholder = rounded(100 * answer[key]);
  };
}
