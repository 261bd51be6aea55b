// Starts the viewer: reads the recording out of the page, and redraws whatever is in view after each change.
import { connectControls, refreshControls, showFixedFacts } from './controls.js';
import { byId, hideTooltip } from './dom.js';
import { FlameView } from './flame_view.js';
import { loadProfile } from './profile.js';
import { connectShortcuts, focusView } from './shortcuts.js';
import { State } from './state.js';
import { bottomUpView, callersView, topDownView } from './table_views.js';
import { Timeline } from './timeline.js';

async function startViewer() {
  const [description, numbers] = ['description', 'numbers'].map((id) => byId(id, HTMLScriptElement).text);
  const state = new State(await loadProfile(description, numbers));
  const timeline = new Timeline(state);
  const views = {
    flame: new FlameView(state),
    'top-down': topDownView(state),
    'bottom-up': bottomUpView(state),
    callers: callersView(state),
    findings: null,
  };
  showFixedFacts(state.profile);
  connectControls(state);
  connectShortcuts(state);
  state.listeners.push(() => {
    hideTooltip();
    refreshControls(state);
    timeline.draw();
    views[state.settings.tab]?.refresh();
  });
  state.update({});
  focusView(state);
  document.body.ariaBusy = 'false';
}

startViewer().catch((error) => {
  byId('amount', HTMLElement).textContent = `This page is damaged, or the browser is too old for it: ${error}`;
  throw error;
});
