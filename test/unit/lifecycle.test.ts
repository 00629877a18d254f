// npm's `prepare` hook in a clone with no node_modules, and with a stand-in for npm that fails.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { installAdvice, missingRequirements } from '../../scripts/setup/requirements.js';
import { root } from '../support/checkout.ts';

function prepare(command: string, settings = {}) {
  const clone = mkdtempSync(join(tmpdir(), 'vitrine-clone-'));
  onTestFinished(() => rmSync(clone, { recursive: true }));
  for (const path of ['scripts', 'package.json', 'package-lock.json']) {
    cpSync(join(root, path), join(clone, path), { recursive: true });
  }
  writeFileSync(join(clone, 'npm'), '#!/bin/sh\necho "$1$npm_config_dry_run"; exit 1\n', { mode: 0o755 });
  const env = { PATH: `${clone}:${process.env.PATH}`, npm_command: command, npm_config_dry_run: 'true', ...settings };
  return spawnSync(process.execPath, [join(clone, 'scripts/lifecycle.js'), 'prepare'], { env, encoding: 'utf8' });
}

test('packing a fresh clone installs its dependencies first', () => {
  expect(prepare('pack')).toMatchObject({ stdout: 'ci\n', stderr: expect.not.stringContaining('ERR_MODULE') });
});

test('an install without the development dependencies says what to run, and starts no second install', () => {
  const oneLine = expect.stringMatching(/^vitrine: .*npm run setup.*\n$/);
  expect(prepare('install')).toMatchObject({ status: 1, stdout: '', stderr: oneLine });
});

test('a global install that npm has left without them names the way that works', () => {
  const oneLine = expect.stringMatching(/^vitrine: .*"npm pack".*\n$/);
  expect(prepare('install', { npm_config_global: 'true' })).toMatchObject({ status: 1, stdout: '', stderr: oneLine });
});

test.for([
  [
    'dnf',
    'sudo dnf install make gcc gcc-c++ pkgconf-pkg-config fuse3-devel libseccomp-devel libmnl-devel glibc-static',
  ],
  ['pacman', 'sudo pacman -S --needed base-devel pkgconf fuse3 libseccomp libmnl glibc'],
])('a system with %s and no compiler is told its own names for the packages', ([manager, command]) => {
  vi.stubEnv('PATH', '/nowhere');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(installAdvice(missingRequirements(['helpers']), manager)).toBe(
    `install what is missing, then try again: ${command}`,
  );
});
