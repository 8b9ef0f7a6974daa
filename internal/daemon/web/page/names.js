// Finding names, and shortening them.

const folded = (text) => text.normalize('NFC').toLowerCase();

// matches returns the parts whose name is the text, or failing that, is it in another case, or failing that, holds it.
// Of the last kind, those that start with it come first, and then the shorter.
export function matches(parts, text) {
  const wanted = folded(text);
  const holding = parts.filter(({ name }) => folded(name).includes(wanted));
  const starts = ({ name }) => folded(name).startsWith(wanted);
  holding.sort((a, b) => starts(b) - starts(a) || a.name.length - b.name.length);
  const best = [holding.filter(({ name }) => name === text), holding.filter(({ name }) => folded(name) === wanted)];
  return best.find((some) => some.length > 0) ?? holding;
}

// Each word keeps the punctuation before it. A long run with none counts as several words.
const wordsOf = (name) => name.match(/[^\p{L}\p{M}\p{N}]*(?:[\p{L}\p{M}\p{N}]{1,14}|$)/gu).filter(Boolean);

// keeping writes some of a name's words, with a mark wherever others are left out.
function keeping(words, kept) {
  const trimmed = (word) => word.replace(/^[^\p{L}\p{M}\p{N}]+/u, '');
  return words.map((word, i) => (!kept.has(i) ? '…' : i > 0 && !kept.has(i - 1) ? trimmed(word) : word)).join('').replace(/…+/g, '…');
}

// shortNames maps each name to a label of about so many characters. A long name keeps its rarest words, since those tell
// it from the others: host names often differ only in the middle. No two labels are the same, even if some must be longer.
export function shortNames(names, room) {
  const labels = new Map(names.map((name) => [name, name]));
  // To save a letter or two is not worth the loss of a word.
  const long = new Map(names.filter((name) => name.length > room + 3).map((name) => [name, wordsOf(name)]));
  if (long.size === 0) return labels;
  const uses = new Map();
  for (const words of long.values()) new Set(words).forEach((word) => uses.set(word, (uses.get(word) ?? 0) + 1));
  const inAll = (word) => long.size > 2 && uses.get(word) === long.size;
  const shorten = (words, most) => {
    const rarest = [...words.keys()].sort((a, b) => uses.get(words[a]) - uses.get(words[b]));
    const kept = new Set(rarest.slice(0, 1));
    for (const i of rarest.slice(1)) {
      if (!inAll(words[i]) && keeping(words, new Set([...kept, i])).length <= most) kept.add(i);
    }
    // What all names begin or end with, such as a domain, is left out with no mark.
    const label = keeping(words, kept);
    const start = words.slice(0, Math.min(...kept)).every(inAll) ? label.replace(/^…/, '') : label;
    return words.slice(Math.max(...kept) + 1).every(inAll) ? start.replace(/…$/, '') : start;
  };
  let unsettled = [...long.keys()];
  for (const most of [room, room + 6, 2 * room, Infinity]) {
    unsettled.forEach((name) => labels.set(name, shorten(long.get(name), most)));
    const sharing = Map.groupBy(names, (name) => labels.get(name));
    unsettled = [...long.keys()].filter((name) => sharing.get(labels.get(name)).length > 1);
  }
  unsettled.forEach((name) => labels.set(name, name));
  return labels;
}

const known = new WeakMap();

// labelsOf is shortNames for a twin's nodes or links. It is worked out once for each list and room.
export function labelsOf(parts, room) {
  if (!known.has(parts)) known.set(parts, {});
  return known.get(parts)[room] ??= shortNames(parts.map((part) => part.name), room);
}
