// The address holds the view and what is chosen in it, as in #map?link=A-B, so that a reload or a shared link shows the same.
const remembered = new Map();
let latest = '#map';

export function address() {
  const [, view, query = ''] = location.hash.match(/^#?([^?]*)(?:\?(.*))?$/s);
  return { view, query: new URLSearchParams(query) };
}

function fragment(view, query) {
  const text = String(new URLSearchParams(query));
  return text ? `#${view}?${text}` : `#${view}`;
}

// go opens a view, and Back returns from it.
export function go(view, query) {
  location.hash = fragment(view, query);
  // On a busy machine the next click can come before the news of this one.
  remember();
}

// amend changes the address and nothing else. Back skips what it replaces.
// It does nothing once the view has been left, so that a timer cannot undo a click on another.
export function amend(view, query) {
  if ((address().view || 'map') !== view) return;
  history.replaceState(null, '', fragment(view, query));
  remember();
}

// lastAt is a view's address as it was left.
export const lastAt = (view) => remembered.get(view) ?? `#${view}`;

// restore goes back to the last address that named a view.
export const restore = () => history.replaceState(null, '', latest);

function remember() {
  if (!location.hash || location.hash.startsWith('#token=')) return;
  latest = location.hash;
  remembered.set(address().view, latest);
}

addEventListener('hashchange', remember);
remember();
