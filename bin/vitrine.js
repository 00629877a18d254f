#!/usr/bin/env node
// Runs on whatever Node the person has, so it uses nothing newer than Node 14 until the version is known.
// This folder is CommonJS, so that a command never waits for Node's loader of ES modules.
'use strict';

const NODE_MAJOR = 24;
const FORWARDED = /** @type {const} */ (['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGUSR2', 'SIGWINCH']);
const LIFELINE = 'VITRINE_LAUNCHER_FD';

/** @param {string} relative */
const beside = (relative) => require('node:path').join(__dirname, relative);

/**
 * @param {string} message
 * @returns {never}
 */
function refuse(message) {
  process.stderr.write(`vitrine: ${message}\n`);
  process.exit(process.argv[2] === 'run' ? 125 : 1);
}

/** Hands over to the Node that set-up put in the checkout, and ends the way it ends. */
function relaunch() {
  const node = beside(process.platform === 'win32' ? '../.toolchain/node/node.exe' : '../.toolchain/node/bin/node');
  if (!require('node:fs').existsSync(node) || process.env[LIFELINE]) {
    refuse(`Node ${NODE_MAJOR} or later is needed and this is ${process.version}; install it from https://nodejs.org`);
  }
  // Listened for first, or an early one would end only this process.
  // A Windows console tells both processes itself, and `kill` there would end the child or throw.
  for (const signal of FORWARDED) process.on(signal, () => process.platform === 'win32' || child.kill(signal));
  /** @type {import('node:child_process').ChildProcess} */
  const child = require('node:child_process').spawn(node, [beside('vitrine.js'), ...process.argv.slice(2)], {
    stdio: ['inherit', 'inherit', 'inherit', 'pipe'],
    env: { ...process.env, [LIFELINE]: '3' },
  });
  child.on('error', (error) => refuse(`cannot start ${node}: ${error.message}`));
  child.on('exit', (code, signal) => {
    if (!signal) process.exit(code);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
    process.exit(128 + require('node:os').constants.signals[signal]);
  });
}

/** SIGKILL cannot be forwarded, so a relaunched command watches a pipe and dies with its launcher. */
function followLauncher() {
  const fd = Number(process.env[LIFELINE]);
  delete process.env[LIFELINE];
  const { Socket } = require('node:net');
  new Socket({ fd, writable: false })
    .on('close', () => process.kill(process.pid, 'SIGKILL'))
    .resume()
    .unref();
}

if (parseInt(process.versions.node, 10) < NODE_MAJOR) {
  relaunch();
} else {
  if (process.env[LIFELINE]) followLauncher();
  const cli = beside('../dist/cli.cjs');
  if (!require('node:fs').existsSync(cli)) {
    // npm builds a git URL with a script, and keeps none of the sources.
    refuse(
      require('node:fs').existsSync(beside('../electron'))
        ? `not built yet; run "npm run setup" in ${beside('..')}`
        : 'npm did not build this copy, since its scripts were off; run "npm pack" on the git URL or in a clone, with --ignore-scripts=false, and install its file',
    );
  }
  if (process.argv.length === 2 && require('node:fs').existsSync(beside('../.toolchain/electron'))) {
    process.env.ELECTRON_OVERRIDE_DIST_PATH =
      process.env.ELECTRON_OVERRIDE_DIST_PATH ?? beside('../.toolchain/electron');
  }
  require(cli);
}
