// Bundles the program into dist/ and builds the native helpers. It never checks types; `npm run lint` does.
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as esbuild from 'esbuild';
import { dist, root } from './checkout.js';
import { Failure } from './commands.js';
import { make } from './native.js';

const REQUIRE = "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);";

/** @type {esbuild.BuildOptions} */
const FOR_NODE = {
  platform: 'node',
  format: 'esm',
  target: 'node24',
  // Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  mainFields: ['module', 'main'],
  external: ['electron', 'node-pty', '@napi-rs/keyring', '@microsoft/mxc-sdk'],
  // Bundled CommonJS libraries expect these three.
  banner: { js: REQUIRE },
  define: { __filename: 'import.meta.filename', __dirname: 'import.meta.dirname' },
};

/**
 * The command line is a client, and loads other bundles only for `serve`, `setup` and `mcp`.
 * @type {esbuild.Plugin}
 */
const serversApart = {
  name: 'servers-apart',
  setup(build) {
    build.onResolve({ filter: /\/(broker|mcp)\/main\.ts$/ }, ({ kind, path }) =>
      kind === 'entry-point' ? undefined : { path: `./${basename(dirname(path))}.cjs`, external: true },
    );
  },
};

/**
 * For what a person waits on. As CommonJS, the Node modules that only an `import()` leads to are loaded only then.
 * @type {esbuild.BuildOptions}
 */
export const AS_COMMONJS = {
  ...FOR_NODE,
  format: 'cjs',
  plugins: [serversApart],
  outExtension: { '.js': '.cjs' },
  supported: { 'dynamic-import': false },
  banner: {},
  define: { 'import.meta.dirname': '__dirname', 'import.meta.filename': '__filename', 'import.meta.url': '__filename' },
};

/** @type {esbuild.BuildOptions} */
const FOR_RENDERER = {
  platform: 'browser',
  format: 'esm',
  target: 'chrome140',
  outdir: 'dist/renderer',
  minify: true,
  define: { 'process.env.NODE_ENV': '"production"' },
  assetNames: '[name]',
  loader: { '.svg': 'dataurl', '.png': 'dataurl', '.woff2': 'file' },
};

/** @typedef {{ name: string, entry: string, options: esbuild.BuildOptions }} Bundle */

/**
 * Each is one file, so that a running program never loads a part of a later build.
 * @returns {Bundle[]}
 */
function bundles() {
  const processes = readdirSync(join(root, 'electron'), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.process.ts'))
    .map((path) => ({ name: basename(path, '.process.ts'), entry: join('electron', path), options: FOR_NODE }));
  const all = [
    { name: 'cli', entry: 'electron/cli/main.ts', options: AS_COMMONJS },
    { name: 'broker', entry: 'electron/broker/main.ts', options: AS_COMMONJS },
    { name: 'mcp', entry: 'electron/mcp/main.ts', options: AS_COMMONJS },
    { name: 'sdk', entry: 'electron/sdk/index.ts', options: FOR_NODE },
    { name: 'main', entry: 'electron/shell/main.ts', options: FOR_NODE },
    {
      name: 'preload',
      entry: 'electron/shell/preload.ts',
      options: /** @type {esbuild.BuildOptions} */ ({
        format: 'cjs',
        external: ['electron'],
        outExtension: { '.js': '.cjs' },
      }),
    },
    { name: 'renderer', entry: 'renderer/main.tsx', options: { ...FOR_RENDERER, entryNames: 'main' } },
    ...processes,
  ];
  const clash = all.find((bundle, index) => all.findIndex(({ name }) => name === bundle.name) !== index);
  if (clash) throw new Failure(`${clash.entry} would overwrite another bundle named ${clash.name}`);
  return all;
}

/** @param {string[]} paths */
function fingerprint(paths) {
  return paths.map((path) => statSync(join(root, path), { throwIfNoEntry: false })?.ctimeMs).join();
}

/**
 * Skips a bundle when none of the files it was last made from, or into, has changed.
 * @param {Bundle} bundle
 */
async function bundleIfStale({ name, entry, options }) {
  const record = join(dist, '.objects', `${name}.json`);
  /** @type {{ inputs: string[], outputs: string[], fingerprint: string } | undefined} */
  const last = existsSync(record) ? JSON.parse(readFileSync(record, 'utf8')) : undefined;
  if (last && last.fingerprint === fingerprint([...last.inputs, ...last.outputs])) return;

  const { metafile, outputFiles } = await esbuild
    .build({
      absWorkingDir: root,
      entryPoints: { [name]: entry },
      outdir: 'dist',
      bundle: true,
      sourcemap: 'linked',
      sourcesContent: false,
      logLevel: 'warning',
      ...options,
      metafile: true,
      write: false,
    })
    .catch(() => Promise.reject(new Failure(`${entry} does not build`)));
  // By rename, so that a program that starts meanwhile reads a whole file, and a running broker keeps its own.
  for (const { path, contents } of outputFiles) {
    writeFileSync(`${path}.partial`, contents);
    renameSync(`${path}.partial`, path);
  }
  const sources = Object.keys(metafile.inputs).filter((path) => !path.includes('node_modules/'));
  const inputs = [...sources, 'package-lock.json', 'tsconfig.json', 'scripts/build.js'];
  const outputs = Object.keys(metafile.outputs);
  for (const old of last?.outputs ?? []) if (!outputs.includes(old)) rmSync(join(root, old), { force: true });
  writeFileSync(record, JSON.stringify({ inputs, outputs, fingerprint: fingerprint([...inputs, ...outputs]) }));
}

export async function bundleAll() {
  mkdirSync(join(dist, '.objects'), { recursive: true });
  mkdirSync(join(dist, 'renderer'), { recursive: true });
  copyFileSync(join(root, 'renderer/index.html'), join(dist, 'renderer/index.html'));
  await Promise.all(bundles().map(bundleIfStale));
}

export async function build() {
  await Promise.all([bundleAll(), make()]);
}
