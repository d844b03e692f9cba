// Makes and updates elements. Strings only ever become text nodes or the values of attributes.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes?: Attributes, ...children: Node[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** @param {string} id of an element of index.html */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Leaves equal text alone, so that a refresh keeps the reader's selection.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * @param {string} label
 * @param {() => void} action
 * @param {Attributes} attributes
 */
export function button(label, action, attributes = {}) {
  const element = el('button', { type: 'button', ...attributes }, label);
  element.addEventListener('click', () => element.ariaDisabled !== 'true' && action());
  return element;
}

/**
 * Unlike the disabled attribute, this lets a button keep the focus.
 * @param {HTMLButtonElement} element
 * @param {boolean} enabled
 */
export function enable(element, enabled) {
  element.ariaDisabled = String(!enabled);
}

/**
 * A button that stays down.
 * @param {string} label
 * @param {() => void} changed
 */
export function toggle(label, changed) {
  const down = () => element.ariaPressed === 'true';
  const element = button(label, () => {
    element.ariaPressed = String(!down());
    changed();
  }, { 'aria-pressed': 'false' });
  return { element, down };
}

/** @type {(label: string) => {element: HTMLLabelElement, input: HTMLInputElement}} */
export function checkbox(label) {
  const input = el('input', { type: 'checkbox' });
  return { element: el('label', {}, input, label), input };
}

/** @type {(title: string, ...children: (Node | string)[]) => HTMLElement} */
export const card = (title, ...children) => el('section', { class: 'card' }, el('h2', {}, title), ...children);

/**
 * A box that the keyboard can scroll.
 * @type {(label: string, child: Node) => HTMLElement}
 */
export const scroller = (label, child) => el('div', { class: 'scroll', role: 'group', 'aria-label': label, tabindex: 0 }, child);

/**
 * Keeps one child for each item. Children that stay are updated in place, so that they keep the focus.
 * @template Item
 * @param {Element} parent
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => {element: Element, update?: (item: Item) => void}} make
 * @returns {(items: Item[]) => void}
 */
export function keyedList(parent, keyOf, make) {
  /** @type {Map<string, ReturnType<typeof make>>} */
  const children = new Map();
  return (items) => {
    const wanted = new Map(items.map((item) => [keyOf(item), item]));
    for (const [key, child] of children) {
      if (wanted.has(key)) continue;
      child.element.remove();
      children.delete(key);
    }
    let next = parent.firstElementChild;
    for (const [key, item] of wanted) {
      const child = children.get(key) ?? make(item);
      children.set(key, child);
      child.update?.(item);
      if (child.element === next) next = next.nextElementSibling;
      else parent.insertBefore(child.element, next);
    }
  };
}

/**
 * Marks the link to where the reader is.
 * @param {Element} nav
 * @param {string} href
 */
export function markCurrent(nav, href) {
  for (const link of nav.querySelectorAll('a')) link.ariaCurrent = link.getAttribute('href') === href ? 'page' : null;
}

/** @param {string} text for a screen reader to say */
export function announce(text) {
  byId('announcer').textContent = text;
}
