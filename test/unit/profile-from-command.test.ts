import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeProfile } from '../../electron/profiles/from-command.ts';

const KEY = 'sk-made-up-0123456789abcdef';

test('no profile is made that would take in other commands, or hold a key', async ({ onTestFinished }) => {
  const state = await mkdtemp(join(tmpdir(), 'profiles-'));
  onTestFinished(() => rm(state, { recursive: true }));
  const modelHost = 'api.example.com';
  expect(() => makeProfile(state, { command: 'npx some-agent' })).toThrow('everything that npx runs');
  expect(() => makeProfile(state, { command: 'MODEL=big mine' })).toThrow('Begin with the program');
  expect(() => makeProfile(state, { command: `mine --key ${KEY}` })).toThrow('looks like a secret');
  expect(() => makeProfile(state, { command: 'mine', modelHost, keyVariable: KEY })).toThrow('only the name');
  expect(existsSync(join(state, 'profiles'))).toBe(false);
  const command = 'mine --model anthropic/claude-sonnet-4-5-20250929';
  expect(makeProfile(state, { command, modelHost, keyVariable: 'MINE_API_KEY' }).name).toBe('mine');
});
