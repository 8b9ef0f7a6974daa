// What lies under a geographic map: coasts, a grid, and what the satellites cover.
import { land } from './land.js';
import { faintly, outline, shade, stroke } from './pen.js';
import { cap } from './sphere.js';
import { colour } from './theme.js';

// More satellites than this cover all alike, so that the shading says nothing.
const mostCovering = 200;

export const showsCoverage = (nodes) => nodes.length <= mostCovering && nodes.some((node) => node.coverage_deg);

export function paintEarth({ pen, project, scale }) {
  // The coasts are a sketch, which would mislead from close by.
  if (scale < 60) {
    outline(pen, land.map((coast) => coast.map(project)));
    pen.fillStyle = colour('land');
    pen.fill('evenodd');
  }
  const step = [1, 5, 10, 30].find((degrees) => degrees * scale > 70) ?? 30;
  const grid = [];
  for (let x = -180; x <= 180; x += step) grid.push([project([x, -90]), project([x, 90])]);
  for (let y = -90; y <= 90; y += step) grid.push([project([-180, y]), project([180, y])]);
  stroke(pen, grid, 'grid', 1);
}

// All coverage is shaded as one shape, since it would otherwise pile up over the poles.
export function paintCoverage({ pen, width, place, copies }, scene) {
  const satellites = scene.nodes.filter((node) => node.coverage_deg);
  const caps = (nodes) => nodes.flatMap((node) => copies(cap(place(node.name), node.coverage_deg, 48)));
  if (showsCoverage(scene.nodes)) {
    faintly(pen, 0.06, () => shade(pen, caps(satellites), 'cover'));
    // Near a pole the map stretches an outline across its whole width.
    const outlined = satellites.filter((node) => width > 700 && Math.abs(place(node.name)[1]) < 60);
    faintly(pen, 0.12, () => stroke(pen, caps(outlined), 'cover', 1));
  }
  faintly(pen, 0.25, () => shade(pen, caps(satellites.filter((node) => node.name === scene.chosenNode)), 'cover'));
}
