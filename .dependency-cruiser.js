// The layers. docs/internals/architecture.md says what each is for.
const layer = (...names) => `^electron/(${names.join('|')})/`;
const forbid = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });
const VALUES = { dependencyTypesNot: ['type-only'] };

/** The layers each may import, besides itself and the contract. Types may cross freely, except into pure layers. */
const MAY_IMPORT = {
  contract: [],
  policy: [],
  system: [],
  profiles: ['system', 'policy'],
  store: ['system', 'policy'],
  rules: ['system', 'policy', 'profiles', 'store'],
  setup: ['system', 'policy', 'profiles', 'gate'],
  control: ['system'],
  gate: ['system', 'policy', 'profiles'],
  gateway: ['system', 'policy', 'profiles'],
  backends: ['system', 'policy', 'profiles', 'gate'],
  workspace: ['system', 'policy', 'backends'],
  images: ['system', 'policy', 'setup', 'backends'],
  broker: [
    'images',
    'system',
    'policy',
    'profiles',
    'store',
    'rules',
    'setup',
    'control',
    'gate',
    'gateway',
    'backends',
    'workspace',
  ],
  sdk: ['system', 'control'],
  mcp: ['system', 'sdk'],
  cli: ['system', 'policy', 'control', 'broker', 'sdk', 'mcp'],
  shell: ['system', 'control', 'broker'],
};

const PURE = ['contract', 'policy'];

export default {
  forbidden: [
    ...Object.entries(MAY_IMPORT).map(([name, allowed]) =>
      forbid(
        `${name}-layer`,
        `${name} may import only ${['contract', ...allowed].join(', ')}`,
        { path: layer(name) },
        {
          path: '^(electron|renderer|test|scripts)/',
          pathNot: layer(name, 'contract', ...allowed),
          ...(PURE.includes(name) ? {} : VALUES),
        },
      ),
    ),
    forbid(
      'known-layers',
      'a new folder needs a line in MAY_IMPORT',
      { path: '^electron/', pathNot: layer(...Object.keys(MAY_IMPORT)) },
      {},
    ),
    forbid(
      'renderer-layer',
      'the renderer may import only the contract',
      { path: '^renderer/' },
      { path: '^(electron|test|scripts)/', pathNot: layer('contract') },
    ),
    forbid(
      'runs-in-a-page',
      'the renderer and the contract have no Node',
      { path: ['^renderer/', layer('contract')] },
      { dependencyTypes: ['core'] },
    ),
    forbid(
      'policy-is-pure',
      'policy does no I/O; ESLint limits it to the address checks of node:net',
      { path: layer('policy') },
      { dependencyTypes: ['core'], pathNot: '^(node:)?(net|path|url)(/|$)' },
    ),
    forbid(
      'only-shell-has-electron',
      'the broker also runs without Electron',
      { pathNot: layer('shell') },
      { path: '(^|node_modules/)electron(/(index\\.js|electron\\.d\\.ts))?$' },
    ),
    forbid(
      'clients-load-the-broker-lazily',
      'a client of a running broker must start fast',
      { path: layer('cli', 'sdk', 'control'), pathNot: '\\.process\\.ts$' },
      { path: layer('broker'), dynamic: false, ...VALUES },
    ),
    forbid('no-cycles', 'no file depends on itself, even through types', {}, { circular: true }),
    forbid('resolves', 'every import names something that exists', {}, { couldNotResolve: true }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    preserveSymlinks: true,
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'require', 'node', 'default', 'types'],
      mainFields: ['main', 'module', 'types'],
    },
  },
};
