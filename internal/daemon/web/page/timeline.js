// A chart's axis of time. A stop of a weekend would leave no room for the hours on either side, so each break is only a narrow bar.

const secondsPerTick = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
const [day, labelWidth] = [86400e3, 72];

export function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// runsOf splits points where a controller started, where the clock went back, and where many cycles are missing.
function runsOf(points) {
  const steps = points.slice(1).map((point, i) => point.time - points[i].time);
  const usual = steps.toSorted((a, b) => a - b)[Math.floor(steps.length / 2)];
  const runs = [];
  points.forEach((point, i) => {
    if (i === 0 || point.first || steps[i - 1] < 0 || steps[i - 1] > Math.max(20 * usual, 60e3)) runs.push([]);
    runs.at(-1).push(point);
  });
  return runs;
}

// ticksOf fall on round times of the local clock.
function ticksOf({ start, end, place }, perPixel) {
  const least = perPixel * labelWidth;
  const step = 1000 * (secondsPerTick.find((seconds) => 1000 * seconds >= least) ?? 86400 * Math.ceil(least / day));
  const zone = 60e3 * new Date(start).getTimezoneOffset();
  const times = multiples(step, start - zone, end - zone).map((local) => local + zone);
  const text = (at) => (step < day ? at.toLocaleTimeString('en-GB').slice(0, step < 60e3 ? 8 : 5) : at.toLocaleDateString('en-GB'));
  return (times.length > 0 ? times : [start]).map((time) => ({ at: place(time), text: text(new Date(time)) }));
}

// timeline lays points of {time, first} out over some pixels, in the order that they have.
export function timeline(points, left, width) {
  const runs = runsOf(points);
  const breakWidth = Math.min(10, width / 3 / runs.length);
  const lasting = runs.reduce((sum, run) => sum + run.at(-1).time - run[0].time, 0);
  const perPixel = Math.max(lasting, 10e3) / (width - breakWidth * (runs.length - 1));
  const [places, ticks, breaks] = [new Map(), [], []];
  let edge = left;
  for (const run of runs) {
    const [start, end, from] = [run[0].time, run.at(-1).time, edge];
    const place = (time) => from + (time - start) / perPixel;
    run.forEach((point) => places.set(point, place(point.time)));
    for (const tick of ticksOf({ start, end, place }, perPixel)) {
      if (ticks.length === 0 || tick.at - ticks.at(-1).at >= labelWidth - 1) ticks.push(tick);
    }
    edge = place(end) + breakWidth;
    if (run !== runs.at(-1)) breaks.push({ from: place(end), to: edge });
  }
  return { runs, ticks, breaks, place: (point) => places.get(point) };
}
