// The keys that work anywhere on the page. Each view handles its own arrows.
import { TABS } from './controls.js';
import { byId } from './dom.js';

/** @type {Record<string, string>} the button that each key stands for */
const KEY_BUTTONS = { i: 'inverted', n: 'full-names', d: 'theme', z: 'zoom-time', '?': 'help' };

/** @param {import('./state.js').State} state */
export function focusView(state) {
  const view = byId(state.settings.tab, HTMLElement);
  /** @type {HTMLElement} */ (view.querySelector('[tabindex]') ?? view).focus();
}

/**
 * Undoes the narrowest choice.
 * @param {import('./state.js').State} state
 */
function stepBack(state) {
  const resetZoom = byId('reset-zoom', HTMLElement);
  if (state.settings.query !== '') state.update({ query: '' });
  else if (!resetZoom.hidden) resetZoom.click();
  else state.update(state.settings.range ? { range: null } : { thread: -1, cpu: -1 });
}

/** @param {import('./state.js').State} state */
export function connectShortcuts(state) {
  const search = byId('search', HTMLInputElement);
  addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (event.altKey || byId('keys', HTMLDialogElement).open) return;
    if (event.ctrlKey || event.metaKey ? key === 'f' : key === '/' && target !== search) {
      search.focus();
      search.select();
    } else if (key === 'Escape' || (key === 'Enter' && target === search)) {
      if (key === 'Escape') stepBack(state);
      focusView(state);
    } else if (event.ctrlKey || event.metaKey || target === search || target instanceof HTMLSelectElement) {
      return;
    } else if (TABS[Number(key) - 1]) {
      state.update({ tab: TABS[Number(key) - 1] });
      focusView(state);
    } else if (key === 't') {
      byId('timeline', HTMLElement).focus();
    } else if (key in KEY_BUTTONS) {
      byId(KEY_BUTTONS[key], HTMLElement).click();
    } else {
      return;
    }
    event.preventDefault();
  });
}
