// The form in which a scenario is put together, part by part. A part is a [key, value] of the API's query.
import { go } from './address.js';
import { button, fill, h, suggest } from './dom.js';
import { state } from './state.js';
import { risksOf } from './totals.js';
import { bare, clock, named } from './units.js';

const namesOf = (things) => things.map((thing) => thing.name);

const link = { hint: 'a link', names: () => namesOf(state.twin.links) };
const node = { hint: 'a node', names: () => namesOf(state.twin.nodes) };
const bundle = { hint: 'a bundle', names: () => namesOf(state.twin.links.filter((each) => each.members > 1)) };
const risk = { hint: 'a shared risk', names: () => [...risksOf(state.twin).keys()] };

// inAnHour is on the local clock, as a field for a time wants it.
function inAnHour() {
  const later = new Date(state.twin.time).getTime() + 3600e3;
  return new Date(later - 60e3 * new Date(later).getTimezoneOffset()).toISOString().slice(0, 16);
}

const happens = (what) => (name) => `${named(name)} ${what}`;

// A setting is LINK=VALUE. A link's name may have the sign too.
const setting = (verb) => ({
  write: (name, value) => `${name}=${value}`,
  subject: (text) => text.replace(/=[^=]*$/, ''),
  words: (text) => text.replace(/^(.*)=([^=]*)$/s, (_, name, value) => `${named(name)} ${verb} ${value}`),
});

// The ends of a new link are quoted as in CSV, if they have a comma.
const quoted = (name) => (name.includes(',') ? `"${name.replaceAll('"', '""')}"` : name);
const unquoted = (name) => named(name.replace(/^"(.*,.*)"$/s, (_, inner) => inner.replaceAll('""', '"')));
const newLink = (text) => text.replace(/^(".*?"|[^,]*),(".*?"|[^,]*),([^,]*)$/s,
  (_, from, to, rate) => `a new link of ${rate} joins ${unquoted(from)} and ${unquoted(to)}`);

function timeToCome(text) {
  if (text === 'next') return 'the traffic is that of the next cycle';
  return `the traffic is that of ${Number.isNaN(Date.parse(text)) ? text : clock(text)}`;
}

const whole = () => '';

// A kind has its choice in the form, the fields to fill in, and words for a part. write joins the fields, if there are several.
// A new part takes the place of one with the same subject, unless its kind repeats.
const groups = {
  Failures: {
    fail_link: { choice: 'lose the link', fields: [link], words: happens('fails') },
    fail_node: { choice: 'lose the node', fields: [node], words: happens('fails') },
    fail_risk: { choice: 'lose the shared risk', fields: [risk], words: (name) => `the risk ${named(name)} fails` },
    fail_member: { choice: 'lose a member of', fields: [bundle], words: happens('loses a member'), repeats: true },
  },
  Maintenance: {
    cost_out: { choice: 'cost out the link', fields: [link], words: happens('is costed out') },
    cost_out_node: { choice: 'cost out the node', fields: [node], words: happens('is costed out') },
    drain_link: { choice: 'drain the link', fields: [link], words: happens('is drained') },
    drain_node: { choice: 'drain the node', fields: [node], words: happens('is drained') },
  },
  Traffic: {
    scale: {
      choice: 'multiply the traffic by', fields: [{ hint: 'as 1.5', short: true }],
      words: (factor) => `traffic is multiplied by ${factor}`, subject: whole,
    },
    at: {
      choice: 'take the traffic expected at',
      fields: [{ hint: 'a time', type: 'datetime-local', max: '9999-12-31T23:59', start: inAnHour }],
      write: (local) => new Date(local).toISOString().replace(/\.\d+/, ''), words: timeToCome, subject: whole,
    },
  },
  Links: {
    capacity: { choice: 'change the capacity of', fields: [link, { hint: 'to, as 40G', short: true }], ...setting('carries') },
    metric: { choice: 'change the metric of', fields: [link, { hint: 'to, as 20', short: true }], ...setting('has metric') },
    add_link: {
      choice: 'add a link between', fields: [node, { ...node, hint: 'another node' }, { hint: 'as 100G', short: true }],
      write: (from, to, rate) => [quoted(from), quoted(to), rate].join(','), words: newLink, repeats: true,
    },
  },
};
const kinds = new Map(Object.values(groups).flatMap(Object.entries));

export const partsOf = (query) => [...query].filter(([key]) => kinds.has(key));

const describe = ([key, value]) => kinds.get(key).words(value);

// supposing puts a query's scenario into words, as in "A-B fails, and traffic is multiplied by 1.5".
export const supposing = (query) => partsOf(query).map(describe).join(', and ');

// askWhatIf opens the forecast of some parts.
export function askWhatIf(parts) {
  go('whatif', parts);
  scrollTo(0, 0);
}

// withPart returns a query that has one more part.
export function withPart(query, [key, value]) {
  const { subject = (text) => text, repeats } = kinds.get(key);
  const replaced = ([oldKey, old]) => !repeats && oldKey === key && subject(old) === subject(value);
  return new URLSearchParams([...[...query].filter((part) => !replaced(part)), [key, value]]);
}

// typedInto tidies what was typed or pasted, unless it is a name as it stands.
const typedInto = (input, field) => (field.names?.().includes(input.value) ? input.value : bare(input.value));

export class ScenarioForm {
  #question;
  #id;
  #settings;
  #afresh;
  #kind;
  #fields = h('span.fields');
  #refusal;
  #parts;
  // refusedText is what was put back into the fields to be corrected.
  #refusedText;

  // The form offers the kinds of some groups. settings are the keys of the address that are no part of the scenario.
  // afresh gives what a new question keeps of an address that was refused.
  constructor(container, question, { offered = Object.keys(groups), settings, afresh = () => [] }) {
    [this.#question, this.#id, this.#settings, this.#afresh] = [question, container.id, settings, afresh];
    const options = (group) => Object.entries(groups[group]).map(([value, { choice }]) => h('option', { value }, choice));
    this.#kind = h('select', { id: `${this.#id}-kind`, onchange: () => this.#shape(true) },
      offered.map((group) => h('optgroup', { label: group }, options(group))));
    this.#refusal = h('div', { id: `${this.#id}-refusal`, role: 'alert' });
    this.#parts = h('div.row.parts', { id: `${this.#id}-parts` });
    const onsubmit = (event) => {
      event.preventDefault();
      this.#add();
    };
    container.append(h('form.row', { onsubmit }, h('label', 'What if we ', this.#kind), this.#fields, h('button.primary', 'Add')),
      this.#refusal, this.#parts);
    this.#shape();
  }

  show(query, refused) {
    const all = [...query];
    const chip = (part, i) => {
      const words = kinds.has(part[0]) ? describe(part) : part.map(named).join('=');
      const remove = () => this.#question.open(all.toSpliced(i, 1));
      return button(`${words} ✕`, remove, refused ? 'part.refused' : 'part', `${i} ${all}`);
    };
    const chips = all.map((part, i) => !this.#settings.includes(part[0]) && chip(part, i)).filter(Boolean);
    fill(this.#parts, chips, refused && chips.length > 0 && h('span.quiet', 'Take out what is wrong, or start again with a new question.'));
    fill(this.#refusal);
  }

  // addThen opens what revise makes of the query. A part that is typed and not yet added goes with it.
  addThen(revise) {
    const ready = this.#inputs().every((input) => input.validity.valid) && this.#text() !== this.#refusedText;
    if (ready) this.#add(revise);
    else this.#question.open(revise(this.#question.query()));
  }

  #inputs() {
    return [...this.#fields.querySelectorAll('input')];
  }

  #text() {
    return JSON.stringify([this.#kind.value, ...this.#inputs().map((input) => input.value)]);
  }

  #shape(chosen) {
    this.#fields.replaceChildren(...kinds.get(this.#kind.value).fields.flatMap((field, i) => {
      const id = `${this.#id}-${['name', 'second', 'third'][i]}`;
      const input = h(field.short ? 'input.short' : 'input', {
        id, type: field.type, max: field.max, placeholder: field.hint, 'aria-label': field.hint, list: field.names && `${id}s`,
        value: chosen && field.start?.(), required: '', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false',
      });
      if (!field.names) return [input];
      suggest(input, field.names);
      return [input, h('datalist', { id: `${id}s` })];
    }));
    fill(this.#refusal);
  }

  async #add(revise = (query) => query) {
    const [key, inputs] = [this.#kind.value, this.#inputs()];
    const { fields, write = (text) => text } = kinds.get(key);
    const typed = inputs.map((input, i) => typedInto(input, fields[i]));
    const part = [key, write(...typed)];
    inputs.forEach((input) => { input.value = ''; });
    const refusal = await this.#question.propose((query, refused) => revise(withPart(refused ? this.#afresh(query) : query, part)));
    if (refusal) this.#refuse(refusal, inputs, typed);
  }

  // refuse puts the text back, selected, so that it can be mended or typed over, unless something else is being typed.
  #refuse(why, inputs, typed) {
    fill(this.#refusal, h('p.notice', `${why} It was not added.`));
    if (inputs.some((input) => input.value || !input.isConnected)) return;
    inputs.forEach((input, i) => { input.value = typed[i]; });
    inputs[0].select();
    this.#refusedText = this.#text();
  }
}
