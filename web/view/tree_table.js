// A call tree as a table whose rows open and close. Only the rows in view are in the document.
import { formatShare, formatWeight } from '../common/format.js';
import { element, reveal } from './dom.js';
import { CODE_KINDS } from './profile.js';

/** @typedef {import('./call_tree.js').CallNode} TableNode */
/** @typedef {{node: TableNode, key: string}} TableRow The key is the node's path, which outlasts a selection. */

const TABLE_ROW = 24;

export class TreeTable {
  /** @type {TableNode | null} */
  root = null;
  /** @type {TableRow[]} */
  rows = [];
  /** @type {Set<string>} */
  open = new Set();
  cursor = '';
  /** @type {'weight' | 'total' | 'self'} */
  order = 'weight';
  /** Whether a search hides the first-level rows that do not match. */
  filters = false;
  /** @type {(func: number) => void} */
  onPick = (func) => this.state.update({ func });

  /**
   * @param {import('./state.js').State} state
   * @param {HTMLElement} holder
   * @param {string} title of the column of names
   */
  constructor(state, holder, title) {
    this.state = state;
    this.body = element('div', 'rows');
    this.area = element('div', 'table-area', this.body);
    Object.assign(this.area, { tabIndex: 0, role: 'tree', ariaLabel: title });
    this.title = element('span', 'name', title);
    this.sorters = /** @type {const} */ (['total', 'self']).map((order) => {
      const button = element('button', `amount ${order}`, order === 'total' ? 'Total' : 'Self');
      button.addEventListener('click', () => {
        this.order = order;
        this.list();
      });
      return { order, button };
    });
    const buttons = this.sorters.map(({ button }) => button);
    holder.append(element('div', 'row head', ...buttons, this.title, element('span', 'object', 'Object')), this.area);
    holder.classList.add('table');

    this.area.addEventListener('scroll', () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.area);
    this.area.addEventListener('keydown', (event) => {
      if (this.press(event.key)) event.preventDefault();
    });
    this.body.addEventListener('click', (event) => {
      const row = this.rows[Math.floor((event.clientY - this.body.getBoundingClientRect().top) / TABLE_ROW)];
      if (!row) return;
      if (event.detail === 2 || /** @type {Element} */ (event.target).matches('.twisty')) this.toggle(row);
      this.moveTo(row);
    });
  }

  /** @param {TableNode} root whose children are the first level */
  show(root) {
    this.root = root;
    this.list();
  }

  /**
   * Opens rows down the heaviest calls, for as long as they keep much of the weight.
   * @param {TableNode} node
   */
  openHotPath(node, key = '') {
    for (let hot = node.children[0]; hot && hot.weight > node.weight / 8; hot = hot.children[0]) {
      this.open.add((key += `/${hot.func}`));
    }
  }

  list() {
    const { order } = this;
    const { matches } = this.state;
    /** @type {(node: TableNode, key: string) => TableRow[]} */
    const below = (node, key) =>
      [...node.children]
        .sort((a, b) => (b[order] ?? b.weight) - (a[order] ?? a.weight))
        .map((child) => ({ node: child, key: `${key}/${child.func}` }))
        .reverse();
    let pending = this.root ? below(this.root, '') : [];
    if (this.filters && matches) pending = pending.filter(({ node }) => matches[node.func]);
    this.rows = [];
    for (let row = pending.pop(); row; row = pending.pop()) {
      this.rows.push(row);
      if (this.open.has(row.key)) pending = pending.concat(below(row.node, row.key));
    }
    this.draw();
  }

  /** @param {TableRow} row */
  toggle(row) {
    if (!this.open.delete(row.key)) this.open.add(row.key);
    this.list();
  }

  /** @param {TableRow | undefined} row */
  moveTo(row) {
    if (!row) return;
    this.cursor = row.key;
    reveal(this.area, this.rows.findIndex(({ key }) => key === row.key) * TABLE_ROW, TABLE_ROW);
    this.draw();
    this.onPick(row.node.func);
  }

  /**
   * @param {string} key
   * @returns whether it meant something here
   */
  press(key) {
    const place = this.rows.findIndex((row) => row.key === this.cursor);
    const row = this.rows[place];
    const page = Math.floor(this.area.clientHeight / TABLE_ROW);
    /** @type {Record<string, number>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    if (key in steps) {
      this.moveTo(this.rows[Math.max(0, Math.min(place + steps[key], this.rows.length - 1))]);
    } else if (!row) {
      return false;
    } else if (key === (this.open.has(row.key) ? 'ArrowLeft' : 'ArrowRight')) {
      this.toggle(row);
    } else if (key === 'ArrowRight' || key === 'ArrowLeft') {
      const wanted = key === 'ArrowLeft' ? row.node.parent : row.node.children[0];
      this.moveTo(this.rows.find(({ node }) => node === wanted));
    } else if (key === '*') {
      this.openHotPath(row.node, row.key);
      this.open.add(row.key);
      this.list();
    } else if (key === 'Enter') {
      this.state.update({ tab: 'callers', func: row.node.func });
    } else {
      return false;
    }
    return true;
  }

  /**
   * @param {string} kind
   * @param {number | null} weight
   */
  amountCell(kind, weight) {
    const cell = element('span', `amount ${kind}`);
    if (!weight) return cell;
    const { total, isTime } = this.state.totals;
    const share = formatShare(weight, total[0]);
    cell.append(element('span', 'weight', formatWeight(weight, isTime)), element('span', 'share', share));
    cell.style.setProperty('--share', share);
    return cell;
  }

  /** @param {TableRow} row */
  rowElement({ node, key }) {
    const func = this.state.profile.functions[node.func];
    const label = element(
      'span',
      this.state.matches?.[node.func] ? 'label matched' : 'label',
      this.state.nameOf(node.func),
    );
    const name = element('span', 'name', element('span', 'twisty'), element('i', CODE_KINDS[func.kind]), label);
    if (func.inlined) name.append(element('span', 'badge', 'inlined'));
    name.style.paddingLeft = `min(${(node.depth - 1) * 14}px, 45%)`;
    name.title = func.name;
    const amounts = [this.amountCell('total', node.total), this.amountCell('self', node.self)];
    return Object.assign(element('div', 'row', ...amounts, name, element('span', 'object', func.object)), {
      role: 'treeitem',
      ariaLevel: String(node.depth),
      ariaSelected: String(key === this.cursor),
      ariaExpanded: node.children.length > 0 ? String(this.open.has(key)) : null,
    });
  }

  draw() {
    for (const { order, button } of this.sorters) button.ariaPressed = String(order === this.order);
    this.body.style.height = `${this.rows.length * TABLE_ROW}px`;
    const first = Math.floor(this.area.scrollTop / TABLE_ROW);
    const shown = this.rows.slice(first, first + 2 + this.area.clientHeight / TABLE_ROW);
    this.body.style.paddingTop = `${first * TABLE_ROW}px`;
    this.body.replaceChildren(...shown.map((row) => this.rowElement(row)));
  }
}
