const [leastZoom, mostZoom] = [0.5, 200];

const extent = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

// Camera turns a chart's coordinates into pixels. Maps that share one move together.
export class Camera {
  listeners = [];
  // The middle of the view is pan away from that of the bounds, in the chart's units.
  pan = [0, 0];
  zoom = 1;

  // frame finds the bounds. A network that spans much of the world gets all of it, so that moving nodes do not move the view.
  frame({ geographic, nodes }) {
    let [[west, east], [south, north]] = ['x', 'y'].map((key) => extent(nodes.map((node) => node[key])));
    this.world = geographic && (east - west > 170 || nodes.some((node) => node.kind === 'satellite'));
    if (this.world) [west, east, south, north] = [-180, 180, -90, 90];
    this.middle = [(west + east) / 2, (south + north) / 2];
    this.stretch = geographic && !this.world ? Math.max(0.2, Math.cos(this.middle[1] * Math.PI / 180)) : 1;
    this.span = [Math.max((east - west) * this.stretch, 1e-3), Math.max(north - south, 1e-3)];
  }

  // scale is in pixels for each unit northwards.
  scale(width, height) {
    const margin = this.world ? [0, 0] : [Math.min(150, width / 5), Math.min(70, height / 7)];
    return this.zoom * Math.min((width - margin[0]) / this.span[0], (height - margin[1]) / this.span[1]);
  }

  projection(width, height) {
    const scale = this.scale(width, height);
    const [x0, y0] = [this.middle[0] + this.pan[0], this.middle[1] + this.pan[1]];
    return ([x, y]) => [width / 2 + (x - x0) * scale * this.stretch, height / 2 - (y - y0) * scale];
  }

  // move shifts the view by some pixels, after zooming about its middle.
  move(width, height, right, down, factor = 1) {
    this.zoom = Math.max(leastZoom, Math.min(mostZoom, this.zoom * factor));
    const scale = this.scale(width, height);
    const within = (value, span) => Math.max(-span, Math.min(span, value));
    const reach = Math.max(...this.span) / 2;
    const east = within(this.pan[0] + right / scale / this.stretch, reach / this.stretch);
    this.set([east, within(this.pan[1] - down / scale, reach)], this.zoom);
  }

  // closeIn puts some points in the middle of the view, with room round them, and zooms no further than most.
  closeIn(width, height, points, most) {
    const [[west, east], [south, north]] = [0, 1].map((i) => extent(points.map((point) => point[i])));
    const scale = this.scale(width, height) / this.zoom;
    const fitting = 0.6 * Math.min(width / ((east - west) * this.stretch), height / (north - south)) / scale;
    if (fitting <= 1) this.reset();
    else this.set([(west + east) / 2 - this.middle[0], (south + north) / 2 - this.middle[1]], Math.min(most, fitting));
  }

  set(pan, zoom) {
    this.pan = pan;
    this.zoom = Math.max(leastZoom, Math.min(mostZoom, zoom));
    this.listeners.forEach((listener) => listener());
  }

  reset() {
    this.set([0, 0], 1);
  }
}
