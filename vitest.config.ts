import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';

// Time-outs only end a hung test; nothing asserts on speed.
const suite = (name: string, seconds: number, options = {}) => ({
  // The test host's user cannot write to the checkout.
  cacheDir: join(tmpdir(), 'vitrine-vite'),
  test: {
    name,
    fsModuleCache: false,
    include: [`test/${name}/**/*.test.{ts,tsx}`],
    // Builds are loaded as they are, by Node itself.
    server: { deps: { external: [/\/dist\/sdk[^/]*\.js$/] } },
    testTimeout: seconds * 1000,
    hookTimeout: seconds * 1000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    ...options,
  },
});

export default defineConfig({
  test: {
    cache: false,
    fsModuleCache: false,
    projects: [
      suite('unit', 60),
      suite('sandbox', 120, { fileParallelism: false }),
      suite('conformance', 900, { fileParallelism: false }),
      suite('full', 1200, { fileParallelism: false }),
    ],
  },
});
