// A decision's network, before and after.
import { $ } from './dom.js';
import { twoMaps } from './map.js';

const showMaps = twoMaps($('pictures'));

export function showPictures(d, picture) {
  $('pictures').hidden = !picture?.links;
  if (!picture?.links) return;
  const side = (key) => ({ ...picture, links: picture.links.map((link) => ({ ...link, utilization: link[key] })), chosen: new Set(d.changes.length <= 20 ? d.changes.map((change) => change.node) : []) });
  showMaps(['Before', side('utilization_before')], ['After', side('utilization_after')]);
}
