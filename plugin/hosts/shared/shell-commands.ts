import { type Command, type ParsedScript, parse } from 'unbash';
import { LmasError } from '../../../runtime/errors.ts';

/** `source` is the text that the command's positions refer to. */
export type SimpleCommand = { command: Command; source: string };

/** Every simple command at any depth: in lists, loops, functions, substitutions and here-documents. */
export function simpleCommands(script: string): SimpleCommand[] {
  return commandsIn(parse(script), script);
}

/** Each simple command as its words, without quotes, redirects or the variables set before it. */
export function commandWords(script: string): string[][] {
  return simpleCommands(script).flatMap(({ command: { name, args } }) =>
    name ? [[name, ...args].map((word) => (word.type === 'Word' ? word.value : word.text))] : [],
  );
}

function commandsIn(node: unknown, outerSource: string): SimpleCommand[] {
  if (typeof node !== 'object' || node === null) return [];
  const { type, errors, source = outerSource, toJSON } = node as Partial<ParsedScript> & { toJSON?(): object };
  if (errors?.[0]) {
    throw new LmasError(
      `The command cannot be checked against the shell permissions, as it does not parse: ${errors[0].message}.`,
      'Nothing was run. Correct it, or put it in a script file and run that.',
    );
  }
  // The parser fills its tree in lazily, and `toJSON` gives all of a node.
  const nested = Object.values(toJSON?.call(node) ?? node).flatMap((child) => commandsIn(child, source));
  return (type as string) === 'Command' ? [{ command: node as Command, source }, ...nested] : nested;
}
