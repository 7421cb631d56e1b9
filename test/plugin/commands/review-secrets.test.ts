import { execFileSync } from 'node:child_process';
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

test('an ordinary setting is not masked for a word in its name', () => {
  const root = tempFolder();
  write(root, {
    '.env': 'MAX_TOKENS=10000000\nSORT_KEY=created_at\nTOKEN_EXPIRY=86400000\nKEY_VAULT_REGION=eu-north-1',
  });
  const text = '10000000 created_at 86400000 eu-north-1';
  expect(projectRedactor(root)(text)).toBe(text);
});

test('secrets are found in packages, by any word of their names and by their forms, and a pipe is not read', () => {
  const root = tempFolder();
  write(root, {
    'prod.env': 'SECRET_KEY_BASE=first-secret\nOPENAI_API_KEY_2=second-secret\nTOKEN_FILE=/run/token.txt',
    'apps/api/.env': 'DB_PASSWORD=third-secret',
  });
  execFileSync('mkfifo', [`${root}/.env`]);
  const redact = projectRedactor(root);
  expect(redact(`first-secret second-secret third-secret hf_${'a'.repeat(34)} /run/token.txt`)).toBe(
    `${'[redacted] '.repeat(4)}/run/token.txt`,
  );
  const key = (line, mark = '') =>
    ['-----BEGIN RSA PRIVATE KEY-----', line, line].map((text) => `${mark}${text}\n`).join('');
  const [line, end] = ['Ab1+'.repeat(16), '+-----END RSA PRIVATE KEY-----'];
  expect(redact(key(line, '+') + end)).toBe(key('[redacted]', '+') + end);
  expect(redact(key(line, '| '))).toBe(key('[redacted]', '| '));
});
