import { ifPossible } from '../../runtime/errors.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { redactor } from '../../runtime/secrets.ts';
import { printable } from '../../runtime/text.ts';
import { projectRedactor } from '../commands/review-secrets.ts';

/** JSON in which every string has lost its control characters and the projects' secrets. */
export function maskedJson(data: object, projects: Project[]): string {
  const mask = masker(projects);
  return JSON.stringify(data, (_key, value) => (typeof value === 'string' ? mask(value) : value));
}

export function masker(projects: Project[]): (text: string) => string {
  // A project's folder may be gone while its state folder is not.
  const redactors = projects.map(
    ({ root }) => ifPossible(() => projectRedactor(root)) ?? redactor(Object.entries(process.env)),
  );
  // Colour codes go first, since one inside a secret would keep that from being found.
  return (text) => redactors.reduce((masked, redact) => redact(masked), printable(text));
}
