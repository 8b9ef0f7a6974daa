// Sums over a twin.

// risksOf maps each shared risk to its links.
export function risksOf(twin) {
  const risks = new Map();
  for (const link of twin.links) link.risks?.forEach((name) => risks.set(name, [...risks.get(name) ?? [], link]));
  return risks;
}

// installed counts our 'detours' or our 'routes'.
export const installed = (twin, kind) => twin.nodes.reduce((sum, node) => sum + node[kind], 0);

export const carried = (links) => links.reduce((sum, link) => sum + link.utilization * link.capacity_bps, 0);
