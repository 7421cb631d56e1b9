#!/usr/bin/env node
const { existsSync } = require('node:fs');
const { join } = require('node:path');
const runBundle = require('./run-bundle.cjs');

// Nothing generated is committed, and a `prepare` script breaks `npm install -g git+URL`, so the first use bundles.
const bundle = join(__dirname, '../../dist/cli.cjs');
runBundle(existsSync(bundle) ? bundle : require('./first-use.cjs')());
