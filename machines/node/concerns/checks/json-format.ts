import { jsonrepair } from 'jsonrepair';
import * as z from 'zod';
import type { Format } from './format.ts';

const JsonObject = z.record(z.string(), z.unknown());
type JsonObject = z.infer<typeof JsonObject>;

/** A JSON file whose parts are its keys. Each key of an object in `split` is a part of its own, as `scripts.test`. */
export function jsonFormat(split: string[]): Format {
  const parts = (text: string): Map<string, string> =>
    new Map(
      Object.entries(parse(text)).flatMap(([key, value]): [string, string][] =>
        split.includes(key)
          ? Object.entries(objectOf(value)).map(([inner, item]) => [`${key}.${inner}`, JSON.stringify(item)])
          : [[key, JSON.stringify(value)]],
      ),
    );
  const putBack = (old: string, now: string, names: string[]): string => {
    const [was, result] = [parse(old), parse(now)];
    for (const name of names) {
      const outer = split.find((key) => name.startsWith(`${key}.`));
      const key = name.slice(outer ? outer.length + 1 : 0);
      if (outer) result[outer] = { ...objectOf(result[outer]), [key]: objectOf(was[outer])[key] };
      else result[key] = was[key];
    }
    // Indented as before, since a gate may also check the file's format.
    return `${JSON.stringify(result, undefined, /^[ \t]+/m.exec(now)?.[0] ?? 2)}\n`;
  };
  return { parts, putBack };
}

/** With comments and trailing commas, as a tsconfig.json has them. A broken file has no keys. */
function parse(text: string): JsonObject {
  try {
    return objectOf(JSON.parse(jsonrepair(text.replace(/^\ufeff/, ''))));
  } catch {
    return {};
  }
}

function objectOf(value: unknown): JsonObject {
  return JsonObject.safeParse(value).data ?? {};
}
