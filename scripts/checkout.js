// Where things are in a checkout. Like all of set-up, this runs on Node 20 with no dependencies installed.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const NODE_MAJOR = 24;
export const root = join(fileURLToPath(import.meta.url), '..', '..');
export const dist = join(root, 'dist');
export const modules = join(root, 'node_modules');
export const toolchain = join(root, '.toolchain');
export const toolchainNode = join(toolchain, 'node', process.platform === 'win32' ? 'node.exe' : 'bin/node');
export const toolchainElectron = join(toolchain, 'electron');

/** The latest release. Every later one keeps its commands working and opens its stored data. */
export const RELEASE = '14015f5';
export const releaseBuild = join(toolchain, `release-${RELEASE}`);
