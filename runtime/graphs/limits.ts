export const MAX_BYTES = 5 * 1024 * 1024;
export const MAX_NODES = 5000;
/** Values, with every alias expanded. A file at both limits above, without aliases, holds far fewer. */
export const MAX_VALUES = 1_000_000;
/** A graph nests six deep. */
export const MAX_DEPTH = 50;
