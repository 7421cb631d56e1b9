const LF = 0x0a;

export type Line = {
  json: string;
  /** Whether what a dying writer left of its record stands before this one. */
  followsTear: boolean;
};

/**
 * A record is TAB + JSON + LF in one write. JSON holds no raw tab, so the tab fences a record off from a torn one
 * before it, and the line feed proves it whole.
 */
export function frameRecord(record: object): Buffer {
  return Buffer.from(`\t${JSON.stringify(record)}\n`);
}

/** The whole lines in `bytes`, and their length. What follows the last line feed may still be being written. */
export function splitRecords(bytes: Buffer): { lines: Line[]; length: number } {
  const length = bytes.lastIndexOf(LF) + 1;
  const lines = bytes
    .toString('utf8', 0, length)
    .split('\n')
    .slice(0, -1)
    .map((line) => {
      const tab = line.lastIndexOf('\t');
      return { json: line.slice(tab + 1), followsTear: tab > 0 };
    });
  return { lines, length };
}
