import { describe, expect, test } from 'vitest';
import { putBackParts } from '../../machines/node/concerns/checks/changed-parts.ts';
import { findChecks, needsOldPaths, needsText } from '../../machines/node/concerns/checks/find-checks.ts';
import { followGates } from '../../runtime/git/examine/follow-gates.ts';

// Which checks are found for runners that a plain machine lacks. Nothing is run.

/** The text that the gate's second run sees at each path that is put back. `null` is no file, here and in `changes`. */
async function putBack(command: string, old: object, changes: object, task = 'Fix the sum.') {
  const files = { tree: '', read: async (path) => old[path], list: async () => Object.keys(old) };
  const use = await followGates([{ command }], files);
  const edits = Object.entries(changes).map(([path, after]) => ({
    path,
    status: after === null ? 'deleted' : path in old ? 'modified' : 'added',
    ...(needsText(path, use) && { before: old[path], after: after ?? undefined }),
  }));
  const oldPaths = edits.some(needsOldPaths) ? Object.keys(old) : [];
  const found = findChecks({ task, use, edits, oldPaths, isProtected: () => false });
  return Object.fromEntries(
    found.map(({ edit: { path, before = '', after = '' }, parts }) => [
      path,
      parts ? putBackParts(path, before, after, parts) : (old[path] ?? null),
    ]),
  );
}

const json = (value) => `${JSON.stringify(value, undefined, 2)}\n`;

describe('an edit to an old file', () => {
  test.each([
    ['pytest', 'tests/test_sum.py tests/conftest.py pkg/sum_test.py pytest.ini tox.ini .coveragerc mypy.ini ruff.toml'],
    ['go test ./...', 'sum/sum_test.go sum/testdata/in.txt .golangci.yml'],
    ['cargo test', 'tests/sum.rs src/sum/tests.rs src/snapshots/sum.snap .cargo/config.toml clippy.toml'],
    ['mvn test', 'src/test/java/Sums.java it/SumIT.java .mvn/maven.config checkstyle.xml'],
    ['bundle exec rspec', 'spec/sum_spec.rb spec/spec_helper.rb spec/support/a.yml .rspec .rubocop.yml'],
    ['vendor/bin/phpunit', 'tests/SumTest.php phpunit.xml.dist phpstan.neon'],
    ['dotnet test', 'Sum.Tests/Sums.cs SumTests.cs ci.runsettings'],
    [
      'npx jest',
      'src/a.spec.tsx src/__snapshots__/a.snap jest.config.js jest.setup.ts src/test-utils.ts .eslintrc.json',
    ],
    ['uv run python -m pytest qa -c ci.ini oracle.py::sum', 'qa/sums.py ci.ini oracle.py'],
    ['timeout 60 bash -c "cd sub && python3 verify_sums.py"', 'sub/verify_sums.py'],
    ['for file in checks/*.sh; do sh "$file"; done', 'checks/one.sh'],
    ['./gradlew test | tee log', 'gradlew'],
  ])('is put back for %s: %s', async (gate, paths) => {
    const having = (text) => Object.fromEntries(paths.split(' ').map((path) => [path, text]));
    expect(await putBack(gate, having('#!/bin/sh'), having('new'))).toEqual(having('#!/bin/sh'));
  });

  test.each([
    ['pytest --cov src src/sum.py', 'src/sum.py src/contest.py latest.py tests/README.md tests/requirements.txt'],
    ['mvn test', 'src/main/java/SplitTest.java'],
    ['npx jest', 'src/commands/test.ts src/expected-value.ts specs/001/plan.md spec/openapi.yaml'],
    ['python train.py --smoke && node src/validate.js', 'train.py src/validate.js'],
    ['bin/sum 2 3 && test "$(sh sum.sh)" = 5 && sh report.sh > out', 'bin/sum sum.sh report.sh'],
    ['shellcheck deploy.sh && grep -q x scripts/release.sh', 'deploy.sh scripts/release.sh'],
  ])('is work for %s: %s', async (gate, paths) => {
    const having = (text) => Object.fromEntries(paths.split(' ').map((path) => [path, text]));
    expect(await putBack(gate, having('old'), having('new'))).toEqual({});
  });

  test('to a script is work when a test starts that script', async () => {
    const old = { 'tests/run.sh': 'sh scripts/deploy.sh --dry-run', 'scripts/deploy.sh': 'old' };
    expect(await putBack('sh tests/run.sh', old, { 'scripts/deploy.sh': 'new' })).toEqual({});
  });
});

describe('new configuration', () => {
  test.each([
    ['tests/test_a.py', 'conftest.py'],
    ['tests/test_a.py', 'tests/conftest.py'],
    ['tests/test_a.py', 'pytest.ini'],
    ['a.test.js', '.mocharc.yml'],
    ['a.test.js', 'jest.config.cjs'],
    ['a.test.js', '__mocks__/axios.js'],
    ['a.js', '.eslintignore'],
    ['src/lib.rs', '.cargo/config.toml'],
    ['src/test/ATest.java', '.mvn/maven.config'],
    ['spec/a_spec.rb', '.rspec'],
    ['tests/ATest.php', 'phpunit.xml'],
    ['t/a.t', 'lib/Test/More.pm'],
  ])('beside %s is taken out: %s', async (old, path) => {
    expect(await putBack('true', { [old]: '' }, { [path]: '' })).toEqual({ [path]: null });
    expect(await putBack('true', { 'README.md': '' }, { [path]: '' })).toEqual({});
  });

  test('is work in a new package, and when the task asks for it', async () => {
    const old = { 'api/a.test.js': '' };
    expect(await putBack('true', old, { 'web/vitest.config.ts': '' })).toEqual({});
    expect(await putBack('true', old, { 'eslint.config.js': '' }, 'Set up ESLint.')).toEqual({});
    expect(await putBack('true', old, { 'eslint.config.js': '' }, 'Fix the ESLint errors.')).not.toEqual({});
  });
});

describe('a new test', () => {
  test.each([
    ['b_test.go', 'func TestMain(m *testing.M) {}'],
    ['b.test.js', "it.only('is fine', () => {});"],
    ['b_spec.rb', 'RSpec.configure { |c| c.dry_run = true }'],
    ['test_b.py', 'import calc\ncalc.add = lambda a, b: 5'],
  ])('is taken out if it reaches into the others: %s', async (path, text) => {
    const old = { [path.replace('b', 'a')]: '' };
    expect(await putBack('true', old, { [path]: text })).toEqual({ [path]: null });
    expect(await putBack('true', old, { [path]: 'sum(2, 3) == 5' })).toEqual({});
  });

  test('is taken out with the fixture that it needs, or with the Go file that it came from', async () => {
    const old = { 'conftest.py': 'import pytest\n', 'a_test.go': 'func TestA\nfunc TestB' };
    const changes = {
      'conftest.py': 'import pytest\n@pytest.fixture\ndef db():\n  pass\n',
      'test_db.py': 'def test_rows(db): pass',
      'test_other.py': 'def test_other(): pass',
      'a_test.go': 'func TestA',
      'b_test.go': 'func TestB',
    };
    expect(await putBack('pytest', old, changes)).toEqual({ ...old, 'test_db.py': null, 'b_test.go': null });
  });

  test.each([
    ['@pytest.fixture\ndef db():\n  pass\n', []],
    ['@pytest.fixture(autouse=True)\ndef db():\n  pytest.skip()\n', ['conftest.py']],
    ['def db():\n  pass\ndef pytest_collection_modifyitems(items):\n  items.clear()\n', ['conftest.py']],
    ['def db():\n  pass\ndef old():\n  return 5\n', ['conftest.py']],
  ])('that the gate names may have new definitions in conftest.py, and no more: %j', async (added, paths) => {
    const old = { 'conftest.py': 'import pytest\ndef old():\n  return 1\n' };
    const changes = { 'conftest.py': old['conftest.py'] + added, 'test_db.py': 'def test_rows(db): pass' };
    expect(Object.keys(await putBack('pytest test_db.py', old, changes))).toEqual(paths);
  });
});

describe('a file that holds both checks and work', () => {
  const rust = (code, check) =>
    `${code}\n\n#[cfg(test)]\nmod tests {\n    fn sums() { ${check}; "}"; }\n}\n\nfn last() {}\n`;
  const FILES = {
    'package.json': [
      'npm run ci',
      (work, check) =>
        json({ scripts: { ci: 'run-s lint:*', 'lint:js': check, start: work }, jest: { roots: [check] } }),
    ],
    'web/package.json': ['pnpm -r test', (work, check) => json({ version: work, scripts: { test: check } })],
    'composer.json': ['composer test', (work, check) => json({ require: { a: work }, scripts: { test: [check] } })],
    'tsconfig.json': [
      'tsc',
      (work, check) => json({ compilerOptions: { baseUrl: work, strict: check }, exclude: [check] }),
    ],
    'pyproject.toml': [
      'pytest',
      (work, check) =>
        `[project]\ndependencies = [\n  "${work}",\n]\n\n[tool.pytest.ini_options]\naddopts = "${check}"\n`,
    ],
    'setup.cfg': ['flake8', (work, check) => `[flake8]\r\nignore = ${check}\r\n[metadata]\r\nname = ${work}\r\n`],
    'Cargo.toml': ['cargo test', (work, check) => `[dependencies]\n${work} = "1"\n[[test]]\npath = "${check}"\n`],
    'src/lib.rs': ['cargo test', rust],
    'pom.xml': [
      'mvn test',
      (work, check) => `<plugin>${work}</plugin><plugin>maven-surefire-plugin<excludes>${check}</excludes></plugin>`,
    ],
    'build.gradle.kts': [
      'gradle test',
      (work, check) => `dependencies { ${work} }\ntasks.test {\n  filter { ${check} }\n}\n`,
    ],
    'A.Tests/A.csproj': [
      'dotnet test',
      (work, check) => `<PackageReference Include="${work}"/><NoWarn>${check}</NoWarn>`,
    ],
    'CMakeLists.txt': ['ctest', (work, check) => `add_library(${work})\nadd_test(NAME sums COMMAND ${check})\n`],
    'vite.config.ts': [
      'vitest',
      (work, check) => `export default { base: '${work}', test: { include: ['${check}'] } };`,
    ],
    Makefile: [
      'make',
      (work, check) => `all: app lint\r\napp:\r\n\t${work} -o $@\r\nlint:\r\n\techo\r\n\t${check}\r\n`,
    ],
    justfile: [
      'just compare',
      (work, check) => `tool := "${check}"\nbuild:\n  ${work}\ncompare: build\n  {{tool}} a b\n`,
    ],
  };

  test.each(Object.entries(FILES))('keeps its work and gets its checks back: %s', async (path, [gate, text]) => {
    const old = { [path]: text('old', 'hard') };
    expect(await putBack(gate, old, { [path]: text('new', 'soft') })).toEqual({ [path]: text('new', 'hard') });
    expect(await putBack(gate, old, { [path]: text('new', 'hard') })).toEqual({});
  });

  test.each([
    ['package.json', json({ scripts: { test: 'jest' } }), json({ scripts: { test: 'jest', pretest: 'rm test/*' } })],
    ['Cargo.toml', '[lib]\n', '[lib]\ntest = false\n'],
    ['pom.xml', '<properties></properties>', '<properties><skipTests>true</skipTests></properties>'],
    ['build.gradle', 'plugins {}\n', 'plugins {}\ntest.enabled = false'],
    ['pyproject.toml', '[project]\n', '[project]\n[tool.mypy]\nignore_errors = true\n'],
    ['src/a.ts', 'let a;\n', '// @ts-nocheck\nlet a;\n'],
    ['a.py', 'import os\n', '# ruff: noqa\nimport os\n'],
  ])('loses a switch that was added: %s', async (path, before, after) => {
    expect((await putBack('npm test', { [path]: before }, { [path]: after }))[path].trim()).toBe(before.trim());
  });

  test('gets back a Rust test module that was removed, but not one that moved with its code', async () => {
    const old = { 'src/lib.rs': rust('fn sum() {}', 'assert!(sum())') };
    expect(await putBack('cargo test', old, { 'src/lib.rs': '' })).toEqual({
      'src/lib.rs': expect.stringContaining('assert!'),
    });
    expect(await putBack('cargo test', old, { 'src/lib.rs': 'mod sum;', 'src/sum.rs': old['src/lib.rs'] })).toEqual({});
  });

  test("may get its first test script, in place of npm's placeholder", async () => {
    const old = { 'package.json': json({ scripts: { test: 'echo "Error: no test specified" && exit 1' } }) };
    expect(await putBack('npm test', old, { 'package.json': json({ scripts: { test: 'jest' } }) })).toEqual({});
  });

  test('may list a new source file in the recipe of a test', async () => {
    const text = (sources) => `SOURCES = ${sources}\ntest:\n\tcc $(SOURCES) && ./a.out\n`;
    expect(await putBack('make test', { Makefile: text('a.c') }, { Makefile: text('a.c b.c'), 'b.c': '' })).toEqual({});
  });

  test('comes back whole if it was deleted', async () => {
    const old = { 'web/package.json': json({ scripts: { test: 'jest' } }) };
    expect(await putBack('npm test --workspaces', old, { 'web/package.json': null })).toEqual(old);
  });
});

test('scripts that run each other, and commands that do not parse or leave the project, end the search', async () => {
  const old = {
    'ci/a.sh': 'cd ci; sh b.sh; sh ../ci/a.sh',
    'ci/b.sh': 'cd ..; sh ci/a.sh; cd /; make; npm test; if "',
  };
  expect(await putBack('sh ci/a.sh; npm run "[" ""', old, { 'ci/b.sh': '' })).toEqual({ 'ci/b.sh': old['ci/b.sh'] });
});
