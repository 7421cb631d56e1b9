import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { FakeAgent } from '../fixtures/simulator/fakes/agent.ts';
import { describeFailure, simulate } from '../fixtures/simulator/simulate.ts';
import { agentContract } from './support/agent-contract.ts';

const SEEDS_PER_TEST = 50;

test.each([1, 51, 101, 151, 201, 251])('every promise is kept from seed %i on', async (from) => {
  const faults = new Set();
  for (let seed = from; seed < from + SEEDS_PER_TEST; seed++) {
    const outcome = await simulate(seed);
    if (outcome.broken) expect.fail(describeFailure(outcome));
    for (const [kind, count] of Object.entries(outcome.counts)) if (count > 0) faults.add(kind);
  }
  expect(faults).toEqual(new Set(['kills', 'failedCalls', 'sleeps']));
});

test('a seed replays exactly, and another seed does not', async () => {
  for (const seed of [1, 2, 3, 4, 5]) expect(await simulate(seed)).toEqual(await simulate(seed));
  expect((await simulate(1)).timeline).not.toEqual((await simulate(2)).timeline);
});

describe("the simulator's agent", () => {
  agentContract((steps) => {
    const requests = [];
    const fake = new FakeAgent(async ({ messages }, text) => {
      requests.push({ text, messages: [...messages] });
      await setTimeout(1);
      const step = (await steps.shift()) ?? 'Done.';
      return step.run ? { ...step, act: () => step.run === 'true' } : step;
    });
    const owner = {};
    async function crash() {
      fake.cut(owner);
      return fake.portOf({});
    }
    return { agent: fake.portOf(owner), folder: '/project', requests, crash };
  });
});
