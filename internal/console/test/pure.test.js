// The modules that need no browser.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readEvents } from '../static/js/events.js';
import { bytes, duration, moment, percent, rate, waitingFor } from '../static/js/format.js';
import { fields, items, rowsIn, shown } from '../static/js/json.js';
import { layOut } from '../static/js/layout.js';
import { parseLink, queryLink } from '../static/js/links.js';
import { toSeries } from '../static/js/series.js';
import { locate, printsRows } from '../static/js/sql-text.js';

/** @type {(seed: number) => (below: number) => number} */
const dice = (seed) => (below) => (seed = (seed * 48271) % 2147483647) % below;

test('numbers keep every digit, and fields their order', () => {
  const [row] = rowsIn('{"rows": [{"b": 9223372036854775807, "2": 0.10000000000000000000001, "__proto__": [1.50, {"1": 2}], "s": "null", "n": null}]}', 'rows');
  assert.deepEqual([...row].map(([name, text]) => [name, shown(text)]),
    [['b', '9223372036854775807'], ['2', '0.10000000000000000000001'], ['__proto__', '[1.50, {"1": 2}]'], ['s', 'null'], ['n', null]]);
  assert.deepEqual([items('null'), items(undefined), items('[ ]')], [[], [], []]);
});

test('fields agrees with JSON.parse', () => {
  const roll = dice(1);
  const text = () => Array.from({ length: roll(5) }, () => ['"', '\\', ',', ':', '[', '}', ' ', '\n', '😀'][roll(9)]).join('');
  /** @type {(depth: number) => object} */
  const object = (depth) => Object.fromEntries(Array.from({ length: roll(4) }, () => [text(), value(depth)]));
  /** @type {(depth: number) => unknown} */
  const value = (depth) => [text, () => roll(99) / 4, () => null, () => object(depth - 1), () => [value(depth - 1), text()]][roll(depth ? 5 : 3)]();
  for (let i = 0; i < 2000; i++) {
    const want = object(3);
    const got = fields(JSON.stringify(want, null, roll(2)));
    assert.deepEqual(Object.fromEntries([...got].map(([name, json]) => [name, JSON.parse(json)])), want);
  }
});

test('events survive any cut into chunks', async () => {
  const sent = new TextEncoder().encode(': heartbeat\n\nevent: row\ndata: {"a":"é😀"}\n\nevent: done\r\ndata: [1,\r\ndata: 2]\r\n\r\nevent: row\ndata: {"cut');
  for (let size = 1; size <= sent.length; size++) {
    const body = new ReadableStream({
      start(stream) {
        for (let at = 0; at < sent.length; at += size) stream.enqueue(sent.slice(at, at + size));
        stream.close();
      },
    });
    const got = [];
    for await (const event of readEvents(body)) got.push(event);
    assert.deepEqual(got, [{ kind: 'row', data: '{"a":"é😀"}' }, { kind: 'done', data: '[1,\n2]' }]);
  }
});

test('edges run to the right a layer at a time, and no two things share a cell', () => {
  for (let seed = 1; seed <= 200; seed++) {
    const roll = dice(seed);
    const queries = Array.from({ length: 1 + roll(100) }, (_, i) => {
      const target = 1 + roll(60);
      return { name: `t${i}`, target: `t${target}`, sources: Array.from({ length: 1 + roll(3) }, () => `t${roll(target)}`) };
    });
    const { edges, rows, layers } = layOut(queries);
    const cells = [...new Set(edges.flat())];
    assert.equal(new Set(cells.map(({ layer, row }) => `${layer} ${row}`)).size, cells.length, `seed ${seed}`);
    assert.ok(cells.every(({ kind, layer, row }) => row >= 0 && row < rows && layer >= 0 && layer < layers && (kind === 'passage' || layer % 2 === Number(kind === 'query'))), `seed ${seed}`);
    assert.ok(edges.every((edge) => edge.every((cell, i) => cell.layer === edge[0].layer + i)), `seed ${seed}`);
    assert.deepEqual(
      edges.map((edge) => `${edge[0].kind} ${edge[0].name} ${edge.at(-1)?.name}`).sort(),
      queries.flatMap(({ name, sources, target }) => [`query ${name} ${target}`, ...new Set(sources.map((source) => `topic ${source} ${name}`))]).sort());
  }
});

test('a chart has a line for each of the greatest groups', () => {
  const arrivals = [['"a"', 2, '1'], ['"b"', 1, '-9007199254740993'], ['null', 1, '5'], ['null', 2, '6'], ['null', 2, '7.50'], ['"b"', 2, 'null']]
    .map(([k, second, v], i) => ({ number: i + 1, row: fields(`{"k":${k},"t":"1970-01-01T00:00:0${second}.000Z","v":${v}}`) }));
  const { xs, series, groups } = toSeries(arrivals, { value: 'v', over: 't', groups: ['k'], most: 2 });
  assert.deepEqual([xs, groups, series.map(({ label, texts }) => [label, texts])], [[1000, 2000], 3, [['b', ['-9007199254740993', null]], ['NULL', ['5', '7.50']]]]);
  assert.deepEqual(toSeries(arrivals, { value: 'v', over: '', groups: [], most: 2 }).xs, [1, 2, 3, 4, 5]);
});

test('a script goes to the route that takes it', () => {
  for (const sql of ['select 1', "SET a = ';'; -- it's\n SELECT 1;", '/* x */(SELECT 1)', 'WITH t AS (SELECT 1) SELECT 2']) assert.ok(printsRows(sql), sql);
  for (const sql of ['', 'EXPLAIN SELECT 1', 'INSERT INTO t\nSELECT 1', "SET a = '; SELECT'", 'SHOW STREAMS -- ; SELECT', 'DESCRIBE "; select"', 'selection']) assert.ok(!printsRows(sql), sql);
});

test('a place counts characters', () => {
  assert.deepEqual(locate("a\n'😀' größe,", 2, 5), { index: 1, start: 5, end: 10, offset: 7 });
  assert.deepEqual(locate('ab', 1, 3), { index: 0, start: 2, end: 2, offset: 2 });
});

test('any name survives a link', () => {
  assert.deepEqual(parseLink(queryLink('a/b #%é', 'results')), { page: 'query', name: 'a/b #%é', section: 'results' });
  assert.equal(parseLink('#/queries/%').name, '%');
});

test('a sentence loses only the date of today', () => {
  const [sentence, now] = ['From 2025-03-09T23:59:59.250Z to 2025-03-10T10:00:05.000Z.', new Date('2025-03-10T12:00Z')];
  assert.equal(waitingFor({ state: 'running', waiting_for: sentence }, now), 'From 2025-03-09 23:59:59.250 to 10:00:05.');
  assert.equal(waitingFor({ state: 'failed', waiting_for: sentence }, now), sentence);
});

test('figures', () => {
  assert.deepEqual([0, 0.01, 2.54, 1234, 2.5e6].map(rate), ['0', '<0.1', '2.5', '1.23K', '2.5M']);
  assert.deepEqual([duration(0), duration(1500), duration(9e4), bytes(999), bytes(2.5 * 2 ** 20), percent(0.99999)], ['0 ms', '1.5 s', '1.5 min', '999 B', '2.5 MiB', '99.9%']);
  assert.deepEqual([moment('2025-03-10T10:00:05.000Z'), moment(250)], ['2025-03-10 10:00:05', '1970-01-01 00:00:00.250']);
});
