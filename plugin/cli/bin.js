#!/usr/bin/env node
import { existsSync } from 'node:fs';

// Nothing generated is committed, and a `prepare` script breaks `npm install -g git+URL`, so the first use bundles.
const cli = new URL('../../dist/cli.js', import.meta.url);
if (!existsSync(cli)) await import('../bundle.js');
await import(cli.href);
