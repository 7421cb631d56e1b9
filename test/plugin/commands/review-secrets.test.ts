import { expect, test } from 'vitest';
import { projectRedactor } from '../../../plugin/commands/review-secrets.ts';
import { write } from '../../runtime/git/project.ts';
import { tempFolder } from '../../support/cli.ts';

test("the secrets of every .env file are masked, and so is a URL's password", () => {
  const root = tempFolder();
  write(root, {
    '.env/bin/python': '',
    '.env.local': 'DB_PASS="s3cret-value"\r\nREGION=eu-north-1',
    '.env.example': 'API_KEY=your-key-here',
  });
  expect(
    projectRedactor(root)('s3cret-value eu-north-1 your-key-here postgres://app:pw@db:5432/x http://db:80/@a'),
  ).toBe('[redacted] eu-north-1 your-key-here postgres://app:[redacted]@db:5432/x http://db:80/@a');
});
