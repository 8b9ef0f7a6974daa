// Drawing on a canvas. A line is a list of [x, y] in CSS pixels, and an ink is a variable of the style sheet.
import { colour } from './theme.js';

// surface clears a canvas and sizes it for the screen's density. It returns the context, with its size in CSS pixels.
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext('2d');
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = '12px system-ui, sans-serif';
  pen.textBaseline = 'middle';
  pen.lineJoin = 'round';
  return { pen, width, height };
}

export function outline(pen, lines) {
  pen.beginPath();
  for (const line of lines) line.forEach(([x, y], i) => (i ? pen.lineTo(x, y) : pen.moveTo(x, y)));
}

// stroke draws a few lines at a time, since the time to draw one shape grows faster than its size.
export function stroke(pen, lines, ink, width, dash = []) {
  const atOnce = 50;
  pen.strokeStyle = colour(ink);
  pen.lineWidth = width;
  pen.setLineDash(dash);
  for (let i = 0; i < lines.length; i += atOnce) {
    outline(pen, lines.slice(i, i + atOnce));
    pen.stroke();
  }
  pen.setLineDash([]);
}

export function shade(pen, lines, ink) {
  outline(pen, lines);
  pen.fillStyle = colour(ink);
  pen.fill();
}

export function faintly(pen, alpha, draw) {
  const before = pen.globalAlpha;
  pen.globalAlpha = alpha * before;
  draw();
  pen.globalAlpha = before;
}

export const distance = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);

export const lengthOf = (line) => line.slice(1).reduce((sum, point, i) => sum + distance(line[i], point), 0);

// heading is the direction from one point to another, with a length of 1.
function heading(from, to) {
  const length = distance(from, to) || 1;
  return [(to[0] - from[0]) / length, (to[1] - from[1]) / length];
}

// pointOn goes some pixels along a line. It returns the point, the heading there, and how many of the line's points lie before.
export function pointOn(line, pixels) {
  let passed = 1;
  while (passed < line.length - 1 && pixels > distance(line[passed - 1], line[passed])) {
    pixels -= distance(line[passed - 1], line[passed]);
    passed++;
  }
  const [[x, y], [dx, dy]] = [line[passed - 1], heading(line[passed - 1], line[passed])];
  return { at: [x + dx * pixels, y + dy * pixels], way: [dx, dy], passed };
}

// beside moves a line some pixels to its right.
export const beside = (line, pixels) => line.map(([x, y], i) => {
  const [dx, dy] = heading(line[Math.max(0, i - 1)], line[Math.min(line.length - 1, i + 1)]);
  return [x - dy * pixels, y + dx * pixels];
});

// arrowhead points at the end of a line.
export function arrowhead(pen, line, ink, size) {
  const [[x, y], [dx, dy]] = [line.at(-1), heading(...line.slice(-2))];
  const [backX, backY] = [x - 1.9 * size * dx, y - 1.9 * size * dy];
  shade(pen, [[[x, y], [backX - size * dy, backY + size * dx], [backX + size * dy, backY - size * dx]]], ink);
}

export function cross(pen, [x, y], size, ink) {
  const lines = [[[x - size, y - size], [x + size, y + size]], [[x + size, y - size], [x - size, y + size]]];
  stroke(pen, lines, 'sea', size * 0.4 + 3);
  stroke(pen, lines, ink, size * 0.4 + 0.5);
}
