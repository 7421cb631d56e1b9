import { createInterface, type Interface } from 'node:readline';
import type { LoopSummary } from '../../machines/loop/view.ts';
import { printError } from '../../runtime/errors.ts';
import { describeLoop } from '../render/loop.ts';
import { fit } from '../render/table.ts';

type Question = LoopSummary['questions'][number];

/** `answer` may throw, and the question is then asked again. `leave` is for Ctrl-C or Ctrl-D in place of an answer. */
type Handlers = { answer(text: string, node: string): void; leave(): void };

const ERASE_LINE = '\r\x1b[K';

/** Standard error while a loop is watched: lines of progress, and on a terminal a last line for the activity or a question. */
export class LoopConsole {
  readonly #handlers: Handlers;
  #asked: { question: Question; reader: Interface } | undefined;
  #hasLastLine = false;

  constructor(handlers: Handlers) {
    this.#handlers = handlers;
  }

  print(line: string): void {
    this.#erase();
    console.error(line);
    this.#prompt();
  }

  showActivity(line: string): void {
    if (this.#asked || !process.stderr.isTTY) return;
    // A line that fills the row would wrap, and only its second row would be erased.
    process.stderr.write(ERASE_LINE + fit(line, (process.stderr.columns || 80) - 1));
    this.#hasLastLine = true;
  }

  /** Asks one question at a time. One that is being answered stays until it is answered, here or elsewhere. */
  ask(summary: LoopSummary): void {
    const { node, text } = this.#asked?.question ?? {};
    if (summary.questions.some((open) => open.node === node && open.text === text)) return;
    this.close();
    const { question, questions } = summary;
    if (!question) return;
    console.error(describeLoop({ ...summary, next: undefined }, 'terminal'));
    const words = question.kind === 'permission' ? 'Allow it? yes, always, or why not: ' : 'Your answer: ';
    const prompt = questions.length > 1 ? `(${question.node}) ${words}` : words;
    const reader = createInterface({ input: process.stdin, output: process.stderr, prompt });
    this.#asked = { question, reader };
    reader.on('line', (line) => this.#take(line, question));
    reader.on('close', () => this.#asked?.reader === reader && this.#handlers.leave());
    this.#prompt();
  }

  /** Takes back the question and the last line. */
  close(): void {
    const reader = this.#asked?.reader;
    this.#asked = undefined;
    reader?.close();
    this.#erase();
  }

  #take(line: string, { node }: Question): void {
    try {
      this.#handlers.answer(line, node);
      this.close();
    } catch (error) {
      printError(error);
      this.#prompt();
    }
  }

  #prompt(): void {
    if (!this.#asked) return;
    this.#asked.reader.prompt(true);
    this.#hasLastLine = process.stderr.isTTY;
  }

  #erase(): void {
    if (this.#hasLastLine) process.stderr.write(ERASE_LINE);
    this.#hasLastLine = false;
  }
}
