// The selected samples, added up for each stack.
import { lowerBound } from './profile.js';

/** @typedef {{start: number, end: number}} Range */
/**
 * @typedef {object} Choice
 * @property {number} event
 * @property {number} thread -1 for all
 * @property {number} cpu as in Samples.cpu; -1 for all
 * @property {Range | null} range
 */

export class Totals {
  /**
   * @param {import('./profile.js').Profile} profile
   * @param {Choice} choice
   */
  constructor(profile, choice) {
    this.profile = profile;
    const { time, weight, stack, thread, cpu, isTime } = profile.events[choice.event];
    this.isTime = isTime;
    const self = (this.self = new Float64Array(profile.parent.length));
    const selfSamples = (this.selfSamples = new Float64Array(profile.parent.length));
    const end = choice.range ? lowerBound(time, choice.range.end) : time.length;
    for (let index = choice.range ? lowerBound(time, choice.range.start) : 0; index < end; index++) {
      if (choice.thread >= 0 && thread[index] !== choice.thread) continue;
      if (choice.cpu >= 0 && cpu[index] !== choice.cpu) continue;
      self[stack[index]] += weight[index];
      selfSamples[stack[index]]++;
    }

    const total = (this.total = self.slice());
    const samples = (this.samples = selfSamples.slice());
    const { parent } = profile;
    for (let node = parent.length - 1; node > 0; node--) {
      total[parent[node]] += total[node];
      samples[parent[node]] += samples[node];
    }
  }

  /**
   * The weight of the samples that have a matching function in their stack.
   * @param {boolean[]} matches for each function
   */
  matchedWeight(matches) {
    const { func, end } = this.profile;
    let sum = 0;
    for (let node = 1; node < func.length;) {
      const isMatch = matches[func[node]];
      if (isMatch) sum += this.total[node];
      node = isMatch ? end[node] : node + 1;
    }
    return sum;
  }

  /** Each function's own weight, and the weight and samples of the stacks that it is in. */
  byFunction() {
    const { func, isOutermost, functions } = this.profile;
    const [self, total, samples] = [0, 1, 2].map(() => new Float64Array(functions.length));
    for (let node = 1; node < func.length; node++) {
      self[func[node]] += this.self[node];
      if (!isOutermost[node]) continue;
      total[func[node]] += this.total[node];
      samples[func[node]] += this.samples[node];
    }
    return { self, total, samples };
  }
}
