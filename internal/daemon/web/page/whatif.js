// What if: a scenario's forecast, its ranking of single failures, or its safe hours. The address is the API's own query.
import { showAnswer } from './answer.js';
import { change } from './choice.js';
import { $, fill, tab } from './dom.js';
import { showHours } from './hours.js';
import { followTarget, Question, without } from './question.js';
import { showRanking } from './ranking.js';
import { ScenarioForm } from './scenario.js';

const forHours = ['target_utilization', 'next_failure'];

// The key "show" of the address names the mode. Each has the keys that mean nothing to it.
const modes = new Map([
  ['', {
    title: 'Forecast', path: 'whatif', patience: 'Forecasting, and making a plan…', card: 'answer-card',
    show: showAnswer, drops: forHours,
  }],
  ['failures', {
    title: 'Rank all single failures', path: 'whatif/failures', patience: 'Trying each failure in turn…', card: 'ranking',
    show: showRanking, drops: forHours,
  }],
  ['hours', {
    title: 'Safe hours', path: 'whatif/hours', patience: 'Trying each hour of the coming day…', card: 'hours',
    show: showHours, drops: ['at'],
  }],
]);

const modeOf = (query) => modes.get(query.get('show') ?? '');

// requestOf leaves in a mode that it does not know, for the controller to refuse.
function requestOf(address) {
  const mode = modeOf(address) ?? modes.get('');
  const query = without(address, modeOf(address) ? ['show', 'all'] : ['all']);
  if (query.size === 0 && !address.get('show')) return undefined;
  if (mode.path === 'whatif') query.set('brief', 'true');
  return { path: mode.path, patience: mode.patience, query };
}

const question = new Question({ view: 'whatif', status: $('asking'), requestOf, draw });
const form = new ScenarioForm($('ask'), question, {
  settings: ['show', 'all', ...forHours],
  afresh: (query) => (query.get('show') && modeOf(query) ? [['show', query.get('show')]] : []),
});
const showTarget = followTarget($('hours-target'));
$('hours-next-failure').onchange = (event) => change({ next_failure: event.target.checked ? 'true' : null });

function switchTo(name) {
  form.addThen((query) => {
    const next = without(query, ['show', 'all', ...modes.get(name).drops]);
    if (name) next.set('show', name);
    return next;
  });
}

function draw(shown) {
  const { query, answer, old, refused } = shown;
  const current = modeOf(query);
  form.show(query, refused);
  fill($('ask-modes'), [...modes].map(([name, mode]) => tab(mode.title, mode === current, () => switchTo(name))));
  $('hours-settings').hidden = current?.card !== 'hours';
  showTarget(query, current?.card === 'hours' && answer);
  $('hours-next-failure').checked = query.get('next_failure') === 'true';
  $('whatif-results').classList.toggle('old', old);
  for (const mode of modes.values()) $(mode.card).hidden = mode !== current || !answer;
  if (answer) current.show(shown);
}

export const showWhatIf = () => question.follow();
