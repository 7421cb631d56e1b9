import { expect, onTestFinished } from 'vitest';
import { loopView } from '../../../runtime/loops/store.ts';
import { tempFolder } from '../../support/cli.ts';
import { standInDriver } from '../../support/stand-in-driver.ts';
import { write } from '../git/project.ts';

export const WORKING = { is: 'working' };

/** A folder outside git that holds `graph` and `files`. */
export function folderWith(graph: object, files = {}) {
  const dir = tempFolder('project-');
  write(dir, { 'graph.yaml': JSON.stringify(graph), ...files });
  return dir;
}

export function driverIn(dir: string, answer?) {
  const driver = standInDriver(dir, answer);
  onTestFinished(async () => {
    await driver.stop();
    expect(driver.errors).toEqual([]);
  });
  return driver;
}

export function reaches(log, expected: object) {
  return expect.poll(() => loopView(log.refresh())).toMatchObject(expected);
}
