// Vitrine's command line on Node for Windows, under Wine: real drive letters, named pipes, sharing rules and command
// lines. Wine is not Windows: it has no links, owners or containers, and runs no WSL. `preload.cjs` lists what stands in.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import type { AddressInfo, Server } from 'node:net';
import { basename, join } from 'node:path';
import * as esbuild from 'esbuild';
import { nativeHelper, packageRoot } from '../../../electron/system/installation.ts';
import { AS_COMMONJS } from '../../../scripts/build.js';
import { Folder, removeTree } from '../folder.ts';
import { Running, type Env } from '../process.ts';
import { serveWsl } from './wsl-server.ts';

const here = (name: string) => join(import.meta.dirname, name);
const [WINE, WINE_SERVER] = ['/usr/lib/wine/wine64', '/usr/lib/wine/wineserver64'];

/** Nothing confines an MXC box here, so its self-test must fail. With `UNTESTED` set, the launch goes on regardless. */
const standIns: esbuild.Plugin = {
  name: 'stand-ins',
  setup(build) {
    build.onResolve({ filter: /^@microsoft\/mxc-sdk/ }, () => ({ path: here('mxc-sdk.ts') }));
    build.onResolve({ filter: /\/first-use\.ts$/ }, ({ importer }) =>
      importer === here('untested.ts') ? undefined : { path: here('untested.ts') },
    );
  },
};

export class Windows {
  readonly #root = new Folder(fs.mkdtempSync('/tmp/wine-'));
  /** `C:\` */
  readonly drive = this.#root.folder('prefix/drive_c');
  readonly #env = {
    PATH: '/usr/bin:/bin',
    HOME: this.#root.folder('home').path,
    LANG: 'C.UTF-8',
    WINEPREFIX: this.#root.join('prefix'),
    WINEDEBUG: '-all',
    WINEDLLOVERRIDES: 'mscoree,mshtml,winemenubuilder.exe=',
  };
  #wsl: Server | undefined;
  #count = 0;

  async boot(node: string) {
    // Windows lets an owner change a read-only file's times and remove it. Wine needs a privilege over its files for that.
    execFileSync('unshare', ['--map-current-user', '--keep-caps', WINE_SERVER, '--persistent'], {
      env: this.#env,
      stdio: 'ignore',
    });
    execFileSync(WINE, ['winecfg', '-v', 'win10'], { env: this.#env, stdio: 'ignore' });
    // Wine shows the whole of Linux as Z:, where a POSIX path that leaked into Windows code would go on working.
    fs.rmSync(this.#root.join('prefix/dosdevices/z:'));
    fs.copyFileSync(node, this.drive.folder('Program Files/nodejs').join('node.exe'));

    const app = this.drive.folder('Program Files/Vitrine');
    for (const name of ['package.json', 'profiles'])
      fs.cpSync(join(packageRoot, name), app.join(name), { recursive: true });
    for (const name of ['preload.cjs', 'wsl-client.cjs']) fs.copyFileSync(here(name), app.join(name));
    fs.copyFileSync(nativeHelper('vitrine-guest'), app.folder('dist/native').join('vitrine-guest-x64'));
    const common = {
      absWorkingDir: packageRoot,
      outdir: app.join('dist'),
      bundle: true,
      platform: 'node',
      target: 'node22',
      mainFields: ['module', 'main'],
      external: ['electron', 'node-pty', '@napi-rs/keyring'],
    } satisfies esbuild.BuildOptions;
    const versions = { 'process.versions.node': 'process.env.AS_NODE', 'process.versions.uv': 'process.env.AS_LIBUV' };
    await esbuild.build({
      ...common,
      ...AS_COMMONJS,
      target: common.target,
      entryPoints: { cli: 'electron/cli/main.ts', broker: 'electron/broker/main.ts' },
      external: common.external,
      define: { ...AS_COMMONJS.define, ...versions },
      plugins: [standIns, ...(AS_COMMONJS.plugins ?? [])],
    });
    const children = fs.globSync('electron/**/*.process.ts', { cwd: packageRoot });
    await esbuild.build({
      ...common,
      entryPoints: Object.fromEntries(children.map((path) => [basename(path, '.process.ts'), path])),
      format: 'esm',
      banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    });
    await this.drive.write('wsl.exe', '');
    this.#wsl = await serveWsl(this.#root.folder('wsl'), (path) => this.onLinux(path), this.drive.path);
    return this;
  }

  /** Changes the registry, as an administrator would. */
  reg(...args: string[]) {
    execFileSync(WINE, ['reg', ...args, '/f'], { env: this.#env, stdio: 'ignore' });
  }

  onLinux(path: string) {
    return path.replace(/^C:\\.*/s, () => this.drive.join(...path.split('\\').slice(1)));
  }

  /** Shows a folder of this drive as `\\server\NAME` too. Wine does it by a link, and uses no network. */
  share(name: string, path: string) {
    fs.symlinkSync(this.onLinux(path), this.#root.folder('prefix/dosdevices/unc/server').join(name));
    return `\\\\server\\${name}`;
  }

  /** A new person, with a profile folder and a project in it. */
  person() {
    const home = `C:\\users\\Ada L${++this.#count}`;
    const project = `${home}\\My App`;
    const folders = { home: new Folder(this.onLinux(home)), project: new Folder(this.onLinux(project)) };
    const variables = {
      USERPROFILE: home,
      LOCALAPPDATA: `${home}\\AppData\\Local`,
      Path: `C:\\WINDOWS\\system32;;"C:\\Program Files\\nodejs";${home}\\AppData\\Roaming\\npm\\;`,
      VITRINE_WSL: 'C:\\wsl.exe',
      AS_NODE: '24.21.0',
      AS_LIBUV: '1.52.1',
    };
    const start = (args: string[], env: Env = {}) => this.#start(args, folders.project, { ...variables, ...env });
    return {
      ...folders,
      paths: { home, project },
      start,
      vitrine: (args: string[], env?: Env) => start(args, env).done,
    };
  }

  /** Node cannot take a Linux pipe for a standard stream here, so they are files. */
  #start(args: string[], folder: Folder, variables: Env) {
    const [out, err] = ['out', 'err'].map((name) => this.#root.join(`${name}-${++this.#count}`)) as [string, string];
    const app = 'C:\\Program Files\\Vitrine';
    const node = ['C:\\Program Files\\nodejs\\node.exe', '--no-warnings', '--require', `${app}\\preload.cjs`];
    const redirect = ['sh', '-c', 'o=$1 e=$2; shift 2; exec "$@" </dev/null >"$o" 2>"$e"', 'sh', out, err];
    const wslPort = String((this.#wsl!.address() as AddressInfo).port);
    const running = new Running([...redirect, WINE, ...node, `${app}\\dist\\cli.cjs`, ...args], {
      cwd: folder.path,
      // A broker that the command starts is given only the variables that begin with VITRINE_.
      env: {
        ...this.#env,
        VITRINE_NODE_OPTIONS: `--no-warnings --require ${JSON.stringify(`${app}\\preload.cjs`)}`,
        VITRINE_TEST_VARIABLES: JSON.stringify({ ...variables, WSL_PORT: wslPort }),
      },
    });
    const read = (file: string) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');
    const done = running.done.then(({ code }) => ({ code, stdout: read(out), stderr: read(err) }));
    return { done, output: () => read(out), kill: () => running.kill('SIGKILL') };
  }

  async close() {
    // This prefix's own server, and with it whatever still runs there.
    for (const order of ['--kill', '--wait']) await new Running([WINE_SERVER, order], { env: this.#env }).done;
    if (this.#wsl) await once(this.#wsl.close(), 'close');
    removeTree(this.#root.path);
  }
}
