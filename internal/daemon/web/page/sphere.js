// Points are [longitude, latitude] in degrees. A line's longitudes run on past ±180, so that it never jumps.

const radian = Math.PI / 180;
const { sin, cos, asin, acos, atan2 } = Math;

export const near = (longitude, other) => longitude + 360 * Math.round((other - longitude) / 360);

const vector = ([x, y]) => [cos(y * radian) * cos(x * radian), cos(y * radian) * sin(x * radian), sin(y * radian)];

// along goes a part of the way on the great circle.
export function along(from, to, part) {
  const [a, b] = [vector(from), vector(to)];
  const angle = acos(Math.max(-1, Math.min(1, a[0] * b[0] + a[1] * b[1] + a[2] * b[2])));
  const [p, q] = sin(angle) < 1e-6 ? [1 - part, part] : [sin((1 - part) * angle), sin(part * angle)];
  const [x, y, z] = a.map((value, i) => p * value + q * b[i]);
  return [near(atan2(y, x) / radian, from[0]), atan2(z, Math.hypot(x, y)) / radian];
}

// arc is the great circle between two points, or its first part.
export function arc(from, to, part = 1) {
  const steps = Math.ceil(Math.abs(near(to[0], from[0]) - from[0]) * part / 5) || 1;
  return [from, ...Array.from({ length: steps }, (_, i) => along(from, to, part * (i + 1) / steps))];
}

// cap is the outline of what lies within some degrees of arc of a point. One that holds a pole is closed along the map's edge.
export function cap([x, y], degrees, steps) {
  const [latitude, radius] = [y * radian, degrees * radian];
  const points = [];
  for (let i = 0; i <= steps; i++) {
    const bearing = 2 * Math.PI * i / steps;
    const at = asin(sin(latitude) * cos(radius) + cos(latitude) * sin(radius) * cos(bearing));
    const east = atan2(sin(bearing) * sin(radius) * cos(latitude), cos(radius) - sin(latitude) * sin(at));
    points.push([near(x + east / radian, points.at(-1)?.[0] ?? x), at / radian]);
  }
  if (Math.abs(y) + degrees > 90) points.push([points.at(-1)[0], 90 * Math.sign(y)], [points[0][0], 90 * Math.sign(y)]);
  return points;
}
