import Mustache from 'mustache';
import { explain, LmasError } from './errors.ts';
import { readAsset } from './package.ts';

/** Fills a Mustache template. Values go in as they are: never HTML-escaped, and never read as template text. */
export function renderTemplate(template: string, values: object): string {
  return Mustache.render(template, values, undefined, { escape: String });
}

/** Fills a template that ships with lmas, named by its path in the package. */
export function renderAsset(path: string, values: object): string {
  return renderTemplate(readAsset(path), values);
}

/** Refuses a user's template that could not be filled, before any work depends on it. */
export function checkTemplate(template: string, source: string): void {
  try {
    Mustache.parse(template);
  } catch (error) {
    throw new LmasError(`The template ${source} does not parse: ${explain(error)}.`, 'Close every tag and section.');
  }
}
