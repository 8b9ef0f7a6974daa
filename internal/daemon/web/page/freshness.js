// Whether an answer about the twin still describes the network.
import { noData, onState, state } from './state.js';

// A link's utilisation may drift this far, for this long, before an answer counts as old.
const drift = 0.1;
const lifetime = 5 * 60_000;

const inForce = () => String(state.history.filter((decision) => decision.in_force).map((decision) => decision.id));

// moment is what an answer is compared by, later.
export const moment = () => ({ twin: state.twin, inForce: inForce(), lags: twinLags() });

let last;
// steeredAfter is the tag of the twin that was the latest when the steering last changed.
let steeredAfter;

onState(() => {
  if (last?.twin && last.inForce !== inForce()) steeredAfter = last.twin.tag;
  last = moment();
});

// twinLags says that an order has changed the devices, and that no cycle has looked at them since.
export const twinLags = () => Boolean(state.twin) && state.twin.tag === steeredAfter;

const steering = (twin) => String(twin.nodes.map((node) => [node.detours, node.routes]));

// whyOld is empty while an answer that was asked for at some moment still holds.
export function whyOld(then) {
  const [was, is] = [then.twin, state.twin];
  if (noData() || !is) return 'The network is not being measured now.';
  if (then.lags || then.inForce !== inForce()) return 'The steering has changed since.';
  if (was === is) return '';
  if (steering(was) !== steering(is)) return 'The steering has changed since.';
  const any = (differ) => was.links.some((link, i) => differ(link, is.links[i]));
  const otherLink = (a, b) => ['name', 'up', 'capacity_bps', 'costed_out'].some((key) => a[key] !== b[key]);
  if (was.links.length !== is.links.length || any(otherLink)) return 'The links have changed since.';
  if (any((a, b) => Math.abs(a.utilization - b.utilization) > drift)) return 'The traffic has changed since.';
  return new Date(is.seen) - new Date(was.seen) > lifetime ? 'That is more than five minutes ago.' : '';
}
