const LF = 0x0a;

export type Line = {
  json: string;
  /** Whether the line begins with part of another record, whose writer died in mid-write. */
  followsTear: boolean;
};

/**
 * A record is TAB + JSON + LF in one write. JSON holds no raw tab, so the tab separates a record from a torn one
 * before it, and the line feed shows that it is complete.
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
