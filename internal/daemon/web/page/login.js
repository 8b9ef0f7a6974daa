// Logging in and out. Neither changes the address, so a shared link still leads where it should.
import { restore } from './address.js';
import { $, ask, button, fill, h } from './dom.js';
import { refresh, state } from './state.js';
import { forgetToken, keepToken } from './token.js';
import { named } from './units.js';

const wrong = 'That is not the token';
const strayCharacters = 'It has quotation marks, spaces or other characters that no token has. Paste the token alone.';

export async function logIn(title = 'This page needs a token', hint = '') {
  if ($('login').open) return;
  $('login-title').textContent = title;
  $('login-hint').textContent = hint;
  $('login-token').value = '';
  if (!await ask($('login'))) return;
  const typed = $('login-token').value;
  $('login-token').value = '';
  await tryToken(typed);
}

async function tryToken(text) {
  if (!keepToken(text)) return logIn(wrong, text.trim() && strayCharacters);
  await refresh();
  if (!state.locked) return $('login').close();
  forgetToken();
  return logIn(wrong, /^["'`]/.test(text.trim()) ? strayCharacters : '');
}

// takeTokenFromAddress is for the link that twinroute prints. The token must not stay where it could be shared.
export function takeTokenFromAddress() {
  const link = location.hash;
  if (!link.startsWith('#token=')) return;
  restore();
  tryToken(link);
}

function logOut() {
  forgetToken();
  location.reload();
}

export function showLogin() {
  const { about, locked } = state;
  fill($('who'), about?.operator && !locked && [
    h('span', 'Logged in as ', h('b', named(about.operator)), about.read_only && ', who may look but gives no orders', '.'),
    button('Log out', logOut, 'name'),
  ]);
}
