// The tabs that are made of tables: top down, bottom up, and one function's callers and callees.
import { bottomUpTree, calleesOf, callersOf, functionList, topDownTree } from './call_tree.js';
import { byId } from './dom.js';
import { TreeTable } from './tree_table.js';

/**
 * @param {import('./state.js').State} state
 * @param {TreeTable} table
 * @param {(totals: import('./totals.js').Totals) => import('./call_tree.js').CallNode} makeTree
 */
function showCurrentTree(state, table, makeTree) {
  table.show(table.root?.totals === state.totals ? table.root : makeTree(state.totals));
}

/** @param {import('./state.js').State} state */
export function topDownView(state) {
  const table = new TreeTable(state, byId('top-down', HTMLElement), 'Function');
  table.order = 'total';
  table.openHotPath(topDownTree(state.totals));
  return { refresh: () => showCurrentTree(state, table, topDownTree) };
}

/** @param {import('./state.js').State} state */
export function bottomUpView(state) {
  const table = new TreeTable(state, byId('bottom-up', HTMLElement), 'Function, then its callers');
  Object.assign(table, { order: 'self', filters: true });
  return { refresh: () => showCurrentTree(state, table, bottomUpTree) };
}

/** @param {import('./state.js').State} state */
export function callersView(state) {
  const list = new TreeTable(state, byId('function-list', HTMLElement), 'Function');
  Object.assign(list, { order: 'self', filters: true });
  const sides = [
    { title: 'Callers', makeTree: callersOf, holder: 'caller-table' },
    { title: 'Callees', makeTree: calleesOf, holder: 'callee-table' },
  ].map((side) => {
    const table = new TreeTable(state, byId(side.holder, HTMLElement), side.title);
    return { ...side, table: Object.assign(table, { order: 'total', onPick() {} }) };
  });

  return {
    refresh() {
      showCurrentTree(state, list, functionList);
      const func = state.settings.func >= 0 ? state.settings.func : (list.rows[0]?.node.func ?? -1);
      if (list.cursor !== `/${func}`) list.moveTo(list.rows.find(({ node }) => node.func === func));
      for (const { title, makeTree, table } of sides) {
        table.title.textContent = func < 0 ? title : `${title} of ${state.nameOf(func)}`;
        if (table.root?.func !== func) {
          table.root = null;
          table.open.clear();
        }
        showCurrentTree(state, table, (totals) => makeTree(totals, func));
      }
    },
  };
}
