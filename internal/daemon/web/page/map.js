// A map that can be dragged, zoomed and pointed at.
import { Camera } from './camera.js';
import { fill, h } from './dom.js';
import { legendOf } from './legend.js';
import { paint } from './paint.js';
import { surface } from './pen.js';
import { describe, under } from './pointer.js';
import { along, near } from './sphere.js';
import { colour, onTheme } from './theme.js';
import { count } from './units.js';

// Beyond this many links, satellites jump from one cycle to the next, and a map that is being moved is only stretched.
const mostAnimated = 1000;
const longestGlide = 2000;
// settling is how long a stretched map must lie still, in milliseconds, before it is drawn afresh.
const settling = 150;
const stillness = matchMedia('(prefers-reduced-motion: reduce)');

const steps = {
  ArrowLeft: [-60, 0], ArrowRight: [60, 0], ArrowUp: [0, -60], ArrowDown: [0, 60], '+': [0, 0, 1.5], '=': [0, 0, 1.5], '-': [0, 0, 1 / 1.5],
};

export class NetworkMap {
  #scene;
  #drawn;
  // #due is what the next frame is for: 'paint', 'stretch' or nothing.
  #due;
  #places = new Map();
  #restingPlace;
  #glide = null;
  #shownAt = 0;
  // #still is the last painting, and where it had the chart's origin and its unit.
  #still;
  #settled;

  // onChoose gets {node}, {link} or {from, to, class}, by name, or nothing.
  constructor(container, { camera = new Camera(), onChoose } = {}) {
    this.camera = camera;
    this.canvas = h('canvas', { tabindex: 0, role: 'img' });
    this.tip = h('div.tip', { hidden: '' });
    this.legend = h('div.legend');
    const control = (text, label, onclick) => h('button', { type: 'button', 'aria-label': label, title: label, onclick }, text);
    const zoom = h('div.zoom',
      control('+', 'Zoom in', () => this.#move(0, 0, 1.5)),
      control('−', 'Zoom out', () => this.#move(0, 0, 1 / 1.5)),
      control('□', 'Show all', () => camera.reset()));
    this.box = container.appendChild(h('div.map', h('div.frame', this.canvas, this.tip, zoom), this.legend));
    camera.listeners.push(() => this.#redraw(this.#scene?.links.length > mostAnimated ? 'stretch' : 'paint'));
    onTheme(() => this.#redraw());
    new ResizeObserver(() => this.#redraw()).observe(this.canvas);
    this.#listenToPointer(onChoose);
    this.#listenToKeys(onChoose);
  }

  // See paint for what a scene has.
  show(scene) {
    if (scene.nodes !== this.#scene?.nodes) this.#takeUpNodes(scene);
    this.#scene = scene;
    fill(this.legend, legendOf(scene));
    const overloaded = scene.links.filter((link) => link.utilization > 1).length;
    this.canvas.setAttribute('aria-label', `A map of ${count(scene.nodes.length, 'node')} and ${count(scene.links.length, 'link')}, ` +
      `${overloaded || 'none'} of them overloaded. Arrow keys move it, and plus and minus zoom.`);
    this.#redraw();
  }

  #takeUpNodes(scene) {
    const now = performance.now();
    const moving = scene.live && scene.geographic && scene.nodes.some((node) => node.kind === 'satellite');
    this.#glide = moving && scene.links.length <= mostAnimated && !stillness.matches
      ? { from: this.#placesNow(), start: now, length: Math.min(longestGlide, now - this.#shownAt) } : null;
    this.#places = new Map(scene.nodes.map((node) => [node.name, [node.x, node.y]]));
    this.#restingPlace = (name) => this.#places.get(name);
    this.#shownAt = now;
    this.camera.frame(scene);
    this.box.classList.toggle('world', this.camera.world);
  }

  // reveal brings some nodes into view. In a crowd it also goes close enough for them to be told from the others.
  reveal(names) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const points = names.map((name) => this.#places.get(name)).filter(Boolean);
    if (!width || points.length === 0) return;
    const hidden = ([x, y]) => x < 0 || x > width || y < 0 || y > height;
    if (this.#places.size > 150) this.camera.closeIn(width, height, points, Math.sqrt(this.#places.size / 20));
    else if (points.map(this.camera.projection(width, height)).some(hidden)) this.camera.reset();
  }

  #placesNow() {
    if (!this.#glide) return this.#places;
    const part = Math.min(1, (performance.now() - this.#glide.start) / this.#glide.length);
    return new Map([...this.#places].map(([name, to]) => {
      const [x, y] = along(this.#glide.from.get(name) ?? to, to, part);
      return [name, [near(x, 0), y]];
    }));
  }

  #move(right, down, factor) {
    if (this.#scene) this.camera.move(this.canvas.clientWidth, this.canvas.clientHeight, right, down, factor);
  }

  #redraw(how = 'paint') {
    if (!this.#due) {
      requestAnimationFrame(() => {
        const stretch = this.#due === 'stretch' && this.#still;
        this.#due = undefined;
        if (!this.#scene || !this.canvas.clientWidth) return;
        clearTimeout(this.#settled);
        if (stretch) this.#stretch();
        else this.#paint();
      });
    }
    if (this.#due !== 'paint') this.#due = how;
  }

  #corners() {
    return [[0, 0], [1, 0]].map(this.camera.projection(this.canvas.clientWidth, this.canvas.clientHeight));
  }

  #paint() {
    const began = performance.now();
    if (this.#glide && began >= this.#glide.start + this.#glide.length) this.#glide = null;
    const places = this.#placesNow();
    this.#drawn = paint(this.canvas, this.camera, this.#scene, this.#glide ? (name) => places.get(name) : this.#restingPlace);
    this.#still = { corners: this.#corners() };
    // A slow machine gets fewer frames, since it may be running the controller too.
    if (this.#glide) this.#settled = setTimeout(() => this.#redraw(), Math.max(50, 8 * (performance.now() - began)));
  }

  #stretch() {
    if (!this.#still.image) {
      this.#still.image = new OffscreenCanvas(this.canvas.width, this.canvas.height);
      this.#still.image.getContext('2d').drawImage(this.canvas, 0, 0);
    }
    const [[was, wasUnit], [is, unit]] = [this.#still.corners, this.#corners()];
    const factor = (unit[0] - is[0]) / (wasUnit[0] - was[0]);
    const { pen, width, height } = surface(this.canvas);
    pen.fillStyle = colour('sea');
    pen.fillRect(0, 0, width, height);
    pen.drawImage(this.#still.image, is[0] - was[0] * factor, is[1] - was[1] * factor, width * factor, height * factor);
    this.#drawn = undefined;
    this.#settled = setTimeout(() => this.#redraw(), settling);
  }

  #listenToPointer(onChoose) {
    const { canvas, tip } = this;
    const pointed = (event) => this.#drawn && under(this.#drawn, [event.offsetX, event.offsetY]);
    let drag = null;
    canvas.onpointerdown = (event) => {
      drag = { x: event.clientX, y: event.clientY, moved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (drag && (drag.moved || Math.hypot(drag.x - event.clientX, drag.y - event.clientY) > 4)) {
        this.#move(drag.x - event.clientX, drag.y - event.clientY);
        drag = { x: event.clientX, y: event.clientY, moved: true };
      }
      const found = !drag && pointed(event);
      tip.hidden = !found;
      canvas.style.cursor = found && onChoose ? 'pointer' : '';
      if (!found) return;
      tip.textContent = describe(found, this.#scene).text;
      tip.style.left = `${Math.max(0, Math.min(event.offsetX + 12, canvas.clientWidth - tip.offsetWidth))}px`;
      tip.style.top = `${Math.max(0, event.offsetY - tip.offsetHeight - 6)}px`;
    };
    canvas.onpointerup = (event) => {
      if (drag && !drag.moved && this.#drawn) {
        const found = pointed(event);
        onChoose?.(found && describe(found, this.#scene).choice);
      }
      drag = null;
    };
    canvas.onpointercancel = canvas.onpointerleave = () => {
      drag = null;
      tip.hidden = true;
    };
    canvas.addEventListener('wheel', (event) => {
      // Otherwise the map would catch every attempt to scroll past it.
      if (!event.ctrlKey && document.activeElement !== canvas) return;
      event.preventDefault();
      const factor = Math.exp(-Math.max(-100, Math.min(100, event.deltaY)) / 300);
      this.#move((event.offsetX - canvas.clientWidth / 2) * (factor - 1), (event.offsetY - canvas.clientHeight / 2) * (factor - 1), factor);
    }, { passive: false });
  }

  #listenToKeys(onChoose) {
    this.canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (steps[event.key]) this.#move(...steps[event.key]);
      else if (event.key === '0') this.camera.reset();
      else if (event.key === 'Escape') onChoose?.();
      else return;
      event.preventDefault();
    };
  }
}

// twoMaps puts maps that move together side by side, and returns a way to show a scene and a title in each.
export function twoMaps(container) {
  const camera = new Camera();
  const halves = [0, 1].map(() => {
    const title = h('h3');
    const box = container.appendChild(h('div', title));
    return { title, map: new NetworkMap(box, { camera }) };
  });
  return (...sides) => sides.forEach(([title, scene], i) => {
    halves[i].title.textContent = title;
    halves[i].map.show(scene);
  });
}
