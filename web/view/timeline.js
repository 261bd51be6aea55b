// The timeline of CPUs and threads. Dragging selects a stretch of time; a click on a name selects that track.
import { formatAmount, formatDuration } from '../common/format.js';
import { ScrollingCanvas, byId, hideTooltip, showTooltip, themeValue } from './dom.js';
import { TRACK_HEIGHT, TRACK_LABEL_WIDTH, TrackPainter } from './track_painter.js';
import { makeTracks } from './tracks.js';

const RULER_HEIGHT = 22;

export class Timeline {
  /** @type {number | null} where the button went down */
  anchor = null;
  isDragging = false;

  /** @param {import('./state.js').State} state */
  constructor(state) {
    this.state = state;
    this.area = byId('timeline', HTMLElement);
    this.surface = new ScrollingCanvas(this.area, () => this.draw());
    this.whole = { start: 0, end: state.profile.duration };
    this.shown = this.whole;
    this.painter = new TrackPainter(state.profile, state.profile.events[0], this.shown, 1);
    this.groups = makeTracks(state.profile, this.painter.event);

    const { canvas } = this.surface;
    canvas.addEventListener('pointerdown', (event) => {
      if (event.button !== 0) return;
      this.anchor = this.surface.pointOf(event).x;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener('pointermove', (event) => (this.anchor === null ? this.hover(event) : this.drag(event)));
    canvas.addEventListener('pointerup', (event) => this.release(event));
    canvas.addEventListener('pointerleave', hideTooltip);
    canvas.addEventListener('pointercancel', () => Object.assign(this, { anchor: null, isDragging: false }));
    this.area.addEventListener('keydown', (event) => {
      if (this.press(event)) event.preventDefault();
    });
    byId('zoom-time', HTMLElement).addEventListener('click', () => this.toggleZoom());
  }

  /** The CPUs come last where they would push the threads out of sight. */
  get tracks() {
    const { all, cpus, threads } = this.groups;
    return cpus.length <= 2 ? [all, ...cpus, ...threads] : [all, ...threads, ...cpus];
  }

  get canZoomIn() {
    return this.state.settings.range !== null && this.state.settings.range !== this.shown;
  }

  toggleZoom() {
    this.shown = (this.canZoomIn ? this.state.settings.range : null) ?? this.whole;
    this.draw();
  }

  /** @param {MouseEvent} event */
  trackAt(event) {
    const { y } = this.surface.pointOf(event);
    return y - this.area.scrollTop < RULER_HEIGHT
      ? undefined
      : this.tracks[Math.floor((y - RULER_HEIGHT) / TRACK_HEIGHT)];
  }

  /** @param {MouseEvent} event */
  drag(event) {
    const { x } = this.surface.pointOf(event);
    if (this.anchor === null || (!this.isDragging && Math.abs(x - this.anchor) < 4)) return;
    this.isDragging = true;
    hideTooltip();
    const [start, end] = [this.anchor, x].map((edge) => this.painter.timeAt(edge)).sort((a, b) => a - b);
    this.state.update({ range: end > start ? { start, end } : null });
  }

  /** @param {MouseEvent} event */
  release(event) {
    const track = this.trackAt(event);
    if (this.anchor !== null && !this.isDragging) {
      if (this.anchor >= TRACK_LABEL_WIDTH) this.state.update({ range: null });
      else if (track) this.choose(this.isChosen(track) ? this.groups.all : track);
    }
    Object.assign(this, { anchor: null, isDragging: false });
  }

  /** @param {import('./tracks.js').Track} track */
  choose({ thread, cpu }) {
    this.state.update({ thread, cpu });
  }

  /** @param {import('./tracks.js').Track} track */
  isChosen({ thread, cpu }) {
    return thread === this.state.settings.thread && cpu === this.state.settings.cpu;
  }

  /**
   * The arrows move the selection, and with Shift its end.
   * @param {KeyboardEvent} event
   */
  press({ key, shiftKey }) {
    const step = ((this.shown.end - this.shown.start) / 20) * (key === 'ArrowLeft' ? -1 : 1);
    const { range } = this.state.settings;
    if (key === 'ArrowUp' || key === 'ArrowDown') {
      const place = this.tracks.findIndex((track) => this.isChosen(track)) + (key === 'ArrowUp' ? -1 : 1);
      if (this.tracks[place]) this.choose(this.tracks[place]);
      this.area.scrollTop = (place - 2) * TRACK_HEIGHT;
    } else if (key !== 'ArrowLeft' && key !== 'ArrowRight') {
      return false;
    } else if (!range) {
      this.state.update({ range: { start: this.shown.start, end: this.shown.start + Math.abs(step) } });
    } else {
      const [least, most] = [shiftKey ? -Infinity : this.shown.start - range.start, this.shown.end - range.end];
      const move = Math.max(least, Math.min(step, most));
      const moved = { start: range.start + (shiftKey ? 0 : move), end: range.end + move };
      if (moved.end > moved.start) this.state.update({ range: moved });
    }
    return true;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const { x } = this.surface.pointOf(event);
    const track = this.trackAt(event);
    this.surface.canvas.style.cursor = x < TRACK_LABEL_WIDTH ? 'pointer' : 'crosshair';
    if (!track) return hideTooltip();
    const thread = this.state.profile.threads[track.thread];
    const activity = this.painter.activityAt(track, x);
    /** @type {[string, string][]} */
    const facts = [['In all', formatAmount(track.weight, track.samples.length, this.painter.event.isTime)]];
    if (thread) facts.push(['Thread', thread.pid < 0 ? `${thread.tid}` : `${thread.tid} of process ${thread.pid}`]);
    if (x >= TRACK_LABEL_WIDTH) facts.push(['Time', formatDuration(1000 * this.painter.timeAt(x))]);
    if (activity) facts.push(['State', activity]);
    showTooltip(event, track.name, facts);
  }

  draw() {
    const { profile, settings } = this.state;
    const event = profile.events[settings.event];
    if (event !== this.painter.event) this.groups = makeTracks(profile, event);
    const { tracks } = this;
    const { context, width, top, bottom } = this.surface.begin(RULER_HEIGHT + tracks.length * TRACK_HEIGHT);
    const graphWidth = Math.max(width - TRACK_LABEL_WIDTH - 10, 1);
    if (event !== this.painter.event || this.shown !== this.painter.shown || graphWidth !== this.painter.width) {
      this.painter = new TrackPainter(profile, event, this.shown, graphWidth);
    }
    /** @type {(colour: string, x: number, y: number, across: number, down: number) => void} */
    const fill = (colour, ...box) => {
      context.fillStyle = themeValue(colour);
      context.fillRect(...box);
    };

    tracks.forEach((track, index) => {
      const y = RULER_HEIGHT + index * TRACK_HEIGHT;
      if (y + TRACK_HEIGHT < top || y > bottom) return;
      if (this.isChosen(track)) {
        fill('chosen', 0, y, width, TRACK_HEIGHT);
        fill('accent', 0, y, 3, TRACK_HEIGHT);
      }
      fill('line', 0, y + TRACK_HEIGHT - 1, width, 1);
      this.painter.paintLabel(context, track, y);
      this.painter.paintGraph(context, track, y);
    });
    fill('panel', 0, top, width, RULER_HEIGHT);
    fill('line', 0, top + RULER_HEIGHT - 1, width, 1);
    context.font = `11px ${themeValue('sans')}`;
    for (const { x, text } of this.painter.ticks()) {
      fill('grid', x, top + 4, 1, bottom - top);
      context.fillStyle = themeValue('faint');
      context.fillText(text, x + 5, top + RULER_HEIGHT / 2);
    }
    if (settings.range) {
      const [from, to] = [settings.range.start, settings.range.end].map((time) =>
        Math.max(TRACK_LABEL_WIDTH, Math.min(this.painter.xOf(time), TRACK_LABEL_WIDTH + graphWidth)),
      );
      fill('veil', TRACK_LABEL_WIDTH, top + RULER_HEIGHT, from - TRACK_LABEL_WIDTH, bottom - top);
      fill('veil', to, top + RULER_HEIGHT, width - to, bottom - top);
      for (const x of [from, to]) fill('accent', x - 1, top + RULER_HEIGHT - 3, 2, bottom - top);
      fill('accent', from, top + RULER_HEIGHT - 3, to - from, 3);
    }
    const button = byId('zoom-time', HTMLElement);
    button.hidden = !this.canZoomIn && this.shown === this.whole;
    button.textContent = this.canZoomIn ? 'Zoom to selection' : 'Whole timeline';
  }
}
