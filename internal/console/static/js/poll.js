// Repeats work while the tab is in view.

/**
 * Runs task now, and again that long after each run ends. Hiding the tab aborts the run, and showing it starts another.
 * @param {AbortSignal} signal ends it for good
 * @param {number} millis
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {(error: unknown) => void} failed
 * @returns {() => void} starts again at once
 */
export function poll(signal, millis, task, failed) {
  let current = new AbortController();
  let timer = 0;
  const stop = () => {
    current.abort();
    clearTimeout(timer);
  };
  const start = async () => {
    stop();
    if (document.hidden || signal.aborted) return;
    current = new AbortController();
    const run = current.signal;
    await task(run).catch((error) => run.aborted || failed(error));
    if (!run.aborted) timer = window.setTimeout(start, millis);
  };
  signal.addEventListener('abort', stop);
  document.addEventListener('visibilitychange', start, { signal });
  start();
  return start;
}
