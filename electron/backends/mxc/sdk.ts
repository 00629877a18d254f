// All of the MXC back ends that only Windows can run.
import { dirname, join } from 'node:path';
import type * as Mxc from '@microsoft/mxc-sdk/v1';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { packageRoot } from '../../system/installation.ts';
import { isOlder } from '../minimum-versions.ts';

export type Sdk = Pick<
  typeof Mxc,
  | 'probe'
  | 'spawn'
  | 'spawnWithPty'
  | 'getAvailableBackends'
  | 'validateProvision'
  | 'provisionContainer'
  | 'startContainer'
  | 'spawnInContainer'
  | 'spawnInContainerWithPty'
  | 'stopContainer'
  | 'deprovisionContainer'
>;

/** Null anywhere but on Windows. */
export type LoadSdk = (() => Promise<Sdk>) | null;

/** Goes with every call. */
export const NO_TELEMETRY = { telemetry: { enabled: false } };

/** A packaged app keeps the SDK's native code apart, since the SDK loads nothing from a path that holds `.asar`. */
export function nativeFolders(root: string, arch: string): Record<string, string> {
  const folder = join(dirname(root), 'mxc');
  return root.endsWith('.asar') ? { MXC_BIN_DIR: folder, MXC_FFI_DIR: join(folder, arch) } : {};
}

async function load(): Promise<Sdk> {
  // Each would have the SDK load its native code from a folder of the client's choosing.
  delete process.env.MXC_FFI_DIR;
  delete process.env.MXC_BIN_DIR;
  Object.assign(process.env, nativeFolders(packageRoot, process.arch));
  try {
    return await import('@microsoft/mxc-sdk/v1');
  } catch (error) {
    throw new VitrineError(
      'unavailable',
      `@microsoft/mxc-sdk did not load (${messageOf(error)}). Install Vitrine again.`,
    );
  }
}

export const loadSdk: LoadSdk = process.platform === 'win32' ? load : null;

/** The SDK hands Node raw Windows handles as streams. It checks the version itself for only one kind of launch. */
export function takesHandles(node: string): boolean {
  return !isOlder(node, node.startsWith('24.') ? '24.21.0' : '26.8.0');
}

export function assertWindows(loader: LoadSdk): asserts loader {
  if (!loader) throw new VitrineError('unavailable', 'MXC isolation is part of Windows 11, and this is not Windows.');
  const node = process.versions.node;
  if (process.platform !== 'win32' || takesHandles(node)) return;
  throw new VitrineError(
    'unavailable',
    `MXC needs Node 24.21 or a later 24, or 26.8 or later, and this is ${node}. Update Node, or start the app first.`,
  );
}
