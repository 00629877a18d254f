// Runs before Vitrine under Wine. It sets the variables that Wine would overwrite, sends wsl.exe to the stand-in on the
// Linux side, notes which paths are resolved, and adds the one thing that Vitrine uses and conda-forge's Node 22 for
// Windows lacks.
const children = process.getBuiltinModule('node:child_process');

for (const [name, value] of Object.entries(JSON.parse(process.env.VITRINE_TEST_VARIABLES ?? '{}'))) {
  Reflect.deleteProperty(process.env, name);
  process.env[name] = value;
}

const { spawn } = children;
/** @type {(program: string, args: string[], options: import('node:child_process').SpawnOptions) => unknown} */
const relayed = (program, args, options) =>
  program === process.env.VITRINE_WSL
    ? spawn(process.execPath, [`${__dirname}/wsl-client.cjs`, process.env.WSL_PORT ?? '', ...args], options)
    : spawn(program, args, options);
Object.assign(children, { spawn: relayed });
process.getBuiltinModule('node:module').syncBuiltinESMExports();

const fs = process.getBuiltinModule('node:fs');
const { NOTE_LOOKS } = process.env;
if (NOTE_LOOKS) {
  /** @type {(look: (path: string) => unknown) => (path: string) => unknown} */
  const noted = (look) => (path) => (fs.appendFileSync(NOTE_LOOKS, `${path}\n`), look(path));
  Object.assign(fs.realpathSync, { native: noted(fs.realpathSync.native) });
  Object.assign(fs, { existsSync: noted(fs.existsSync) });
}

class Stack {
  /** @type {(() => unknown)[]} */
  #steps = [];
  /** @param {() => unknown} step */
  defer(step) {
    this.#steps.push(step);
  }
  /** @type {<T>(value: T, step: (value: T) => unknown) => T} */
  adopt = (value, step) => (this.defer(() => step(value)), value);
  async disposeAsync() {
    for (const step of this.#steps.splice(0).reverse()) await step();
  }
  [Symbol.asyncDispose]() {
    return this.disposeAsync();
  }
}
if (!('AsyncDisposableStack' in globalThis)) Object.assign(globalThis, { AsyncDisposableStack: Stack });
