import { createInterface } from 'node:readline/promises';

/** Asks at the terminal. Ctrl-C and Ctrl-D mean no. */
export async function agrees(question: string, { byDefault }: { byDefault: boolean }): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} ${byDefault ? '[Y/n]' : '[y/N]'} `).catch(() => 'no');
  terminal.close();
  return answer.trim() === '' ? byDefault : /^y(es)?$/i.test(answer.trim());
}
