// Runs the built binary for a test: on a free loopback port, with its embedded broker and a temporary directory.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const binary = process.env.CONSOLE_BINARY ?? fileURLToPath(new URL('../../../bin/weir', import.meta.url));

/**
 * Starts weir, and waits for it to print the console's address.
 * @param {string[]} args
 * @param {Record<string, string>} env
 */
export async function launch(args, env = {}) {
  const child = spawn(binary, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  let log = '';
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    child.stderr.on('data', (chunk) => {
      log += chunk;
      const found = log.match(/(http:\/\/127\.0\.0\.1:\d+)\D/);
      if (found) resolve(found[1]);
    });
    exited.then(() => reject(new Error(`weir ended early:\n${log}`)), reject);
  });
  const stop = async () => {
    child.kill();
    await exited;
  };
  return { url, stop };
}

/** @param {string} [token] */
export async function serve(token) {
  const dir = mkdtempSync(join(tmpdir(), 'weir-console-'));
  /** @param {string} address */
  const start = (address) => launch(['serve', '--listen', address, '--broker-listen', '127.0.0.1:0', '--state-dir', dir], token ? { WEIR_TOKEN: token } : {});
  let running = await start('127.0.0.1:0');
  const { url } = running;

  /** @type {(path: string, body: string) => Promise<void>} */
  async function post(path, body) {
    const response = await fetch(`${url}/v1${path}`, { method: 'POST', body, headers: token ? { Authorization: `Bearer ${token}` } : {} });
    assert.ok(response.ok, await response.text());
  }
  return {
    url,
    /** @param {string} sql */
    submit: (sql) => post('/scripts', sql),
    /** @type {(stream: string, lines: string[]) => Promise<void>} */
    send: (stream, lines) => post(`/streams/${stream}`, lines.join('\n')),
    stop: () => running.stop(),
    async restart() {
      running = await start(new URL(url).host);
    },
    async remove() {
      await running.stop();
      rmSync(dir, { recursive: true });
    },
  };
}
