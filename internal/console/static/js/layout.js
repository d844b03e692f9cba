// Places topics and queries on a grid, in layers from left to right.

/** @typedef {Pick<Api.Query, 'name' | 'sources' | 'target'>} Wiring */

/**
 * A "passage" keeps a cell free for an edge that crosses a layer.
 * @typedef {{kind: 'topic' | 'query' | 'passage', name: string, layer: number, row: number, before: Cell[], after: Cell[]}} Cell
 */

/** @type {(kind: Cell['kind'], name: string, layer?: number) => Cell} */
const newCell = (kind, name, layer = -1) => ({ kind, name, layer, row: 0, before: [], after: [] });

/** @type {(from: Cell, to: Cell) => void} */
function link(from, to) {
  from.after.push(to);
  to.before.push(from);
}

/** @param {Wiring[]} queries */
function connect(queries) {
  /** @type {Map<string, Cell>} */
  const topics = new Map();
  /** @param {string} name */
  const topic = (name) => {
    const cell = topics.get(name) ?? newCell('topic', name);
    topics.set(name, cell);
    return cell;
  };
  const cells = queries.map((query) => {
    const cell = newCell('query', query.name);
    for (const source of new Set(query.sources)) link(topic(source), cell);
    if (query.target) link(cell, topic(query.target));
    return cell;
  });
  return [...cells, ...topics.values()];
}

/** @param {Cell} cell */
function setLayer(cell) {
  if (cell.layer < 0) {
    cell.layer = cell.kind === 'query' ? 1 : 0;
    for (const earlier of cell.before) cell.layer = Math.max(cell.layer, setLayer(earlier) + 1);
  }
  return cell.layer;
}

/**
 * Leads an edge through a passage in each layer that it crosses.
 * @type {(from: Cell, to: Cell) => Cell[]}
 */
function route(from, to) {
  const path = [from];
  for (let layer = from.layer + 1; layer < to.layer; layer++) path.push(newCell('passage', '', layer));
  path.push(to);
  if (path.length > 2) {
    from.after = from.after.filter((cell) => cell !== to);
    to.before = to.before.filter((cell) => cell !== from);
    path.slice(1).forEach((cell, i) => link(path[i], cell));
  }
  return path;
}

/**
 * Puts each of a connected group level with the first that feeds it, or as near below as is free.
 * @type {(group: Cell[], top: number) => void}
 */
function setRows(group, top) {
  const last = Math.max(...group.map((cell) => cell.layer));
  for (let layer = 0; layer <= last; layer++) {
    const wishes = group
      .filter((cell) => cell.layer === layer)
      .map((cell) => ({ cell, row: cell.before.length ? Math.min(...cell.before.map((earlier) => earlier.row)) : Infinity }));
    let free = top;
    for (const { cell, row } of wishes.sort((a, b) => a.row - b.row || 0)) {
      cell.row = row === Infinity ? free : Math.max(row, free);
      free = cell.row + 1;
    }
  }
}

/**
 * @param {Wiring[]} queries
 * @returns {{nodes: Cell[], edges: Cell[][], layers: number, rows: number}}
 */
export function layOut(queries) {
  const nodes = connect(queries);
  nodes.forEach(setLayer);
  for (const cell of nodes) {
    if (cell.kind === 'topic' && !cell.before.length) cell.layer = Math.min(...cell.after.map((reader) => reader.layer)) - 1;
  }
  const edges = nodes.flatMap((from) => [...from.after].map((to) => route(from, to)));

  const placed = new Set();
  let rows = 0;
  for (const first of nodes) {
    if (placed.has(first)) continue;
    const group = new Set([first]);
    for (const cell of group) {
      placed.add(cell);
      for (const neighbour of [...cell.before, ...cell.after]) group.add(neighbour);
    }
    setRows([...group], rows);
    rows = Math.max(...[...group].map((cell) => cell.row)) + 1;
  }
  return { nodes, edges, layers: Math.max(-1, ...nodes.map((cell) => cell.layer)) + 1, rows };
}
