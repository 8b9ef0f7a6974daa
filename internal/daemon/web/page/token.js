// The token is kept until the tab is closed.

// A header can hold nothing else, and no token does.
const sendable = /^[!-~]+$/;

export function token() {
  const kept = sessionStorage.getItem('token') ?? '';
  return sendable.test(kept) ? kept : '';
}

export const forgetToken = () => sessionStorage.removeItem('token');

// keepToken takes the token itself, or a link that holds it. It says whether that could be a token at all.
export function keepToken(text) {
  const fragment = text.trim().split('#token=')[1];
  const given = fragment === undefined ? text.trim() : new URLSearchParams(`token=${fragment}`).get('token');
  const possible = sendable.test(given);
  if (possible) sessionStorage.setItem('token', given);
  return possible;
}
