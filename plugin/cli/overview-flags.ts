/** The options of `lmas` with no command. Commander does not know them, or it would let them stand before a command. */
export const OVERVIEW_FLAGS = ['--all', '--watch', '--json'];
