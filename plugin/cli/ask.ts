import { createInterface } from 'node:readline/promises';

/** Asks at the terminal. Ctrl-C and Ctrl-D mean no. */
export async function askYesNo(question: string, { byDefault }: { byDefault: boolean }): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} ${byDefault ? '[Y/n]' : '[y/N]'} `).catch(() => 'no');
  terminal.close();
  return answer.trim() === '' ? byDefault : /^y(es)?$/i.test(answer.trim());
}

/** Whether the user has given --yes, or says yes at the terminal. With no terminal to ask at, the answer is no. */
export async function isConfirmed({ yes }: { yes?: boolean }, question: string): Promise<boolean> {
  return yes || (process.stdin.isTTY === true && askYesNo(question, { byDefault: false }));
}
