// Draws the timeline's ruler and tracks. It keeps each track's columns for as long as the scale stays the same.
import { fitText } from '../common/format.js';
import { themeValue } from './dom.js';
import { ACTIVITIES, CODE_KINDS } from './profile.js';
import { activityColumns, weightColumns } from './tracks.js';

export const TRACK_HEIGHT = 30;
export const TRACK_LABEL_WIDTH = 190;
const COLUMN_WIDTH = 2;
const STATE_HEIGHT = 6;

export class TrackPainter {
  /** @type {Map<import('./tracks.js').Track, {weights: Float64Array, peak: number, states: Int8Array | null}>} */
  columns = new Map();

  /**
   * @param {import('./profile.js').Profile} profile
   * @param {import('./profile.js').Samples} event
   * @param {import('./totals.js').Range} shown
   * @param {number} width of the graphs
   */
  constructor(profile, event, shown, width) {
    this.profile = profile;
    this.event = event;
    this.shown = shown;
    this.width = width;
    this.count = Math.max(Math.floor(width / COLUMN_WIDTH), 1);
  }

  /** @param {number} time */
  xOf(time) {
    return TRACK_LABEL_WIDTH + ((time - this.shown.start) / (this.shown.end - this.shown.start)) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    const part = Math.max(0, Math.min((x - TRACK_LABEL_WIDTH) / this.width, 1));
    return this.shown.start + part * (this.shown.end - this.shown.start);
  }

  /** Round times, about 100 pixels apart. */
  ticks() {
    const rough = Math.max(((this.shown.end - this.shown.start) * 90) / this.width, 1);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    const [unit, scale] = this.shown.end >= 1e6 ? ['s', 1e6] : ['ms', 1e3];
    const digits = Math.max(0, -Math.floor(Math.log10(step / scale)));
    const ticks = [];
    for (let time = Math.ceil(this.shown.start / step) * step; time < this.shown.end; time += step) {
      ticks.push({ x: Math.round(this.xOf(time)), text: `${(time / scale).toFixed(digits)} ${unit}` });
    }
    return ticks;
  }

  /** @param {import('./tracks.js').Track} track */
  columnsOf(track) {
    let known = this.columns.get(track);
    if (known) return known;
    const weights = weightColumns(this.profile, this.event, track, this.shown, this.count);
    // For a clock, a full height means at least one busy CPU.
    let peak = this.event.isTime ? (1000 * (this.shown.end - this.shown.start)) / this.count : 0;
    for (let column = 0; column < this.count && !(this.event.isTime && track.thread >= 0); column++) {
      peak = Math.max(
        peak,
        CODE_KINDS.reduce((sum, _, kind) => sum + weights[kind * this.count + column], 0),
      );
    }
    const thread = this.profile.threads[track.thread];
    known = { weights, peak, states: thread?.stateCount ? activityColumns(thread, this.shown, this.count) : null };
    this.columns.set(track, known);
    return known;
  }

  /**
   * @param {import('./tracks.js').Track} track
   * @param {number} x
   * @returns {string | undefined}
   */
  activityAt(track, x) {
    return ACTIVITIES[
      this.columnsOf(track).states?.[Math.floor(((x - TRACK_LABEL_WIDTH) * this.count) / this.width)] ?? -1
    ];
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {import('./tracks.js').Track} track
   * @param {number} top
   */
  paintLabel(context, track, top) {
    const middle = top + TRACK_HEIGHT / 2;
    context.font = `${track.detail === '' ? 600 : 400} 12px ${themeValue('sans')}`;
    context.fillStyle = themeValue('ink');
    context.fillText(fitText(track.name, 18), 14, middle, TRACK_LABEL_WIDTH - 74);
    context.fillStyle = themeValue('faint');
    context.fillText(track.detail, TRACK_LABEL_WIDTH - 10 - context.measureText(track.detail).width, middle);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {import('./tracks.js').Track} track
   * @param {number} top
   */
  paintGraph(context, track, top) {
    const { weights, peak, states } = this.columnsOf(track);
    const room = TRACK_HEIGHT - 4 - (states ? STATE_HEIGHT + 1 : 0);
    /** @param {number} column */
    const edge = (column) => Math.round(TRACK_LABEL_WIDTH + (column * this.width) / this.count);
    const filled = new Float64Array(this.count);
    CODE_KINDS.forEach((name, kind) => {
      context.fillStyle = themeValue(name);
      for (let column = 0; column < this.count; column++) {
        const weight = weights[kind * this.count + column];
        if (weight === 0) continue;
        const height = Math.min(Math.max((room * weight) / peak, filled[column] > 0 ? 0 : 1), room - filled[column]);
        filled[column] += height;
        context.fillRect(edge(column), top + 3 + room - filled[column], edge(column + 1) - edge(column), height);
      }
    });
    if (!states) return;
    const colours = ACTIVITIES.map((name) => themeValue(`state-${name}`));
    states.forEach((activity, column) => {
      if (activity < 0) return;
      context.fillStyle = colours[activity];
      context.fillRect(
        edge(column),
        top + TRACK_HEIGHT - 1 - STATE_HEIGHT,
        edge(column + 1) - edge(column),
        STATE_HEIGHT,
      );
    });
  }
}
