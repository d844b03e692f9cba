// Light or dark: the system's choice, until the reader picks the other.
import { byId } from './dom.js';

const key = 'weir.theme';
const systemDark = matchMedia('(prefers-color-scheme: dark)');
const root = document.documentElement;

/** Sends "change", for canvases, which CSS cannot repaint. */
export const themeEvents = new EventTarget();

const system = () => (systemDark.matches ? 'dark' : 'light');
const other = () => (root.dataset.theme === 'dark' ? 'light' : 'dark');

function apply() {
  root.dataset.theme = localStorage.getItem(key) ?? system();
  byId('theme').textContent = other() === 'dark' ? 'Dark theme' : 'Light theme';
  themeEvents.dispatchEvent(new Event('change'));
}

export function startTheme() {
  byId('theme').addEventListener('click', () => {
    if (other() === system()) localStorage.removeItem(key);
    else localStorage.setItem(key, other());
    apply();
  });
  systemDark.addEventListener('change', apply);
  apply();
}

/** @param {string} name of a colour in base.css, which only an element can resolve */
export function colour(name) {
  const probe = byId('announcer');
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}
