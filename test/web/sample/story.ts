// A night's work on a small shop: what is there at first, and what the scripted executor does in each turn.

const testOf = (module, name, body) => `import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as it from '../src/${module}.js';

test('${name}', () => {
  ${body}
});
`;
const gate = (name) => ({ command: `node --test --test-reporter=spec test/${name}.test.js` });

const GRAPH = {
  goal: { description: 'Let customers export their orders as CSV' },
  parallel: 3,
  max_retries: 1,
  graph: {
    constraints: ['Add no runtime dependency'],
    nodes: {
      csv: {
        name: 'Encode rows as CSV',
        description: 'Write `toCsv(rows)`. Quote as RFC 4180 does.',
        gate: gate('csv'),
      },
      range: { name: 'Filter by date range', description: 'Write `inRange(order, from, to)`.', gate: gate('range') },
      index: {
        name: 'Index orders by date',
        description: 'Add the migration, and run it on the copy of the database.',
        gate: { files_exist: ['migrations/014_orders_by_date.sql'] },
      },
      endpoint: {
        name: 'Serve the export',
        description: "Answer `GET /orders/export` with the signed-in customer's orders.",
        gate: { ...gate('export'), checklist: ["No other customer's order can be exported"] },
      },
      button: {
        name: 'Add the export button',
        description: 'Add an Export button to the toolbar of the orders page.',
        gate: gate('toolbar'),
      },
      email: {
        name: 'Email large exports',
        description: 'Send an export of over 10,000 rows by email.',
        gate: gate('email'),
      },
      notes: {
        name: 'Write the release notes',
        description: 'Describe the export in CHANGELOG.md.',
        gate: { checklist: ['CHANGELOG.md names the endpoint and its date range'] },
      },
    },
    edges: [
      ...['csv', 'range', 'index'].map((from) => ({ from, to: 'endpoint' })),
      { from: 'range', to: 'button' },
      { from: 'endpoint', to: 'email' },
      { from: 'endpoint', to: 'notes' },
      { from: 'button', to: 'notes', type: 'soft', fallback: 'Announce the endpoint alone.' },
    ],
  },
};

const toolbarTest = (labels) => testOf('toolbar', 'the toolbar', `assert.deepEqual(it.buttons(), ${labels});`);
const toolbar = (labels) => `/** From left to right. */\nexport function buttons() {\n  return ${labels};\n}\n`;
const csv = (cell) => `const cell = ${cell};

export function toCsv(rows) {
  return rows.map((row) => row.map(String).map(cell).join(',')).join('\\r\\n');
}
`;
const mailer = (from) => `export function sender() {\n  return ${from};\n}\n`;

export const FILES = {
  'graph.yaml': JSON.stringify(GRAPH, null, 2),
  'package.json': '{ "name": "shop", "type": "module" }\n',
  'CHANGELOG.md': '# Changelog\n',
  'src/toolbar.js': toolbar("['Filter', 'Print']"),
  'test/toolbar.test.js': toolbarTest("['Filter', 'Print']"),
  'test/csv.test.js': testOf('csv', 'a quote is doubled', `assert.equal(it.toCsv([['12" pan', 3]]), '"12"" pan",3');`),
  'test/range.test.js': testOf('range', 'both ends count', 'assert.ok(it.inRange({ day: 2 }, 1, 2));'),
  'test/export.test.js': testOf('export', 'only my orders', "assert.equal(it.exportOrders([{ by: 2 }], 1, 0, 9), '');"),
  'test/email.test.js': testOf('email', 'the mail server is set up', "assert.ok(it.sender(), 'SMTP_URL is not set');"),
};

const BACKFILL = 'for n in 25 50 75 100; do sleep 8; echo "orders_by_date: $n% of 41,200,000 rows"; done';

/** For each node, its turns in order. `minutes` is how long one takes in the story. */
export const TURNS = {
  csv: [
    {
      minutes: 9,
      files: { 'src/csv.js': csv("(text) => (/[,\\n]/.test(text) ? '\"' + text + '\"' : text)") },
      summary: 'Added toCsv, which quotes a cell that holds a comma or a line break.',
    },
    {
      minutes: 6,
      files: { 'src/csv.js': csv(`(text) => (/[",\\n]/.test(text) ? '"' + text.replaceAll('"', '""') + '"' : text)`) },
      summary: 'A cell that holds a quote is now quoted too, and its quotes are doubled.',
    },
  ],
  range: [
    { minutes: 6, status: 'blocked', summary: "Should a day end at midnight in UTC, or in the customer's time zone?" },
    {
      minutes: 8,
      files: { 'src/range.js': 'export const inRange = ({ day }, from, to) => from <= day && day <= to;\n' },
      summary: "Added inRange. Both ends count, as days in the customer's time zone.",
    },
  ],
  index: [
    {
      minutes: 7,
      files: { 'migrations/014_orders_by_date.sql': 'CREATE INDEX orders_by_date ON orders (customer_id, day);\n' },
      job: BACKFILL,
      summary: 'The migration is running.',
    },
    { minutes: 4, summary: 'The index is built, and the query plan uses it.' },
  ],
  endpoint: [
    {
      minutes: 17,
      files: {
        'src/export.js': `import { toCsv } from './csv.js';
import { inRange } from './range.js';

export function exportOrders(orders, customer, from, to) {
  const own = orders.filter((order) => order.by === customer && inRange(order, from, to));
  return toCsv(own.map(({ id, day, total }) => [id, day, total]));
}
`,
      },
      summary: 'Added exportOrders, which filters by customer before anything is encoded.',
    },
  ],
  button: [
    {
      minutes: 19,
      files: {
        'src/toolbar.js': toolbar("['Filter', 'Export', 'Print']"),
        'test/toolbar.test.js': toolbarTest("['Filter', 'Export', 'Print']"),
      },
      summary: 'Added the Export button between Filter and Print.',
    },
    {
      minutes: 3,
      summary: 'The old test lists every button, so it cannot pass with a new one. I only added Export to it.',
    },
  ],
  email: [
    { minutes: 12, files: { 'src/email.js': mailer('process.env.MAIL_URL') }, summary: 'Added the mailer.' },
    {
      minutes: 8,
      files: { 'src/email.js': mailer('process.env.SMTP_URL') },
      summary: 'The mailer now reads SMTP_URL.',
    },
  ],
  notes: [
    {
      minutes: 6,
      files: { 'CHANGELOG.md': '# Changelog\n\n- `GET /orders/export?from=&to=` gives your orders as CSV.\n' },
      summary: 'Described the export.',
    },
  ],
};

export const ANSWER = { minutes: 22, text: "In the customer's time zone." };

export const CAUSE =
  'The test needs a mail server, and SMTP_URL is not set on this machine. No change to the code can pass it.';
