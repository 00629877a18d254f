// apt without root: the machine's own sources and keys, with a private, empty idea of what is installed.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { VitrineError } from '../../contract/errors.ts';
import { programPath } from '../linux/programs.ts';
import { runTool, type Job } from './job.ts';

export class Apt {
  readonly #job: Job;
  readonly #folder: string;
  #updated: Promise<void> | undefined;

  constructor(job: Job) {
    this.#job = job;
    this.#folder = join(job.work, 'apt');
  }

  /** What installing `packages` on an empty machine would bring. */
  async resolve(packages: string[]): Promise<string[]> {
    await (this.#updated ??= this.#update());
    const names: string[] = [];
    await this.#run('choose the packages', ['install', '--simulate', ...packages], (line) => {
      const name = /^Inst (\S+)/.exec(line)?.[1];
      if (name) names.push(name);
    });
    return names;
  }

  /** Downloads `packages` with all that they depend on, and returns the files. */
  async fetchWithDependencies(packages: string[]): Promise<string[]> {
    await (this.#updated ??= this.#update());
    const options = ['-o', 'APT::Status-Fd=1', '--download-only', '--yes'];
    await this.#run('download the packages', ['install', ...options, ...packages], (line) => {
      const percent = /^dlstatus:\d+:([\d.]+):/.exec(line)?.[1];
      if (percent) this.#job.progress('Downloading packages', Number(percent) / 100);
    });
    return packagesIn(join(this.#folder, 'cache/archives'));
  }

  /** Downloads the kernel that `metaPackage` stands for, and nothing that it depends on. */
  async fetchKernel(metaPackage: string): Promise<string> {
    const name = (await this.resolve([metaPackage])).find((each) => /^linux-image-\d/.test(each));
    this.#job.progress('Downloading the kernel', null);
    if (name) await this.#run('download the kernel', ['download', name]);
    const [file] = packagesIn(this.#job.work);
    if (!file) throw new VitrineError('failed', `apt has no kernel for ${metaPackage}. Name one with --kernel.`);
    return file;
  }

  async #update(): Promise<void> {
    for (const name of ['state/lists/partial', 'cache/archives/partial'])
      mkdirSync(join(this.#folder, name), { recursive: true });
    writeFileSync(join(this.#folder, 'status'), '');
    // Read after the machine's own settings, whose hooks expect to be root.
    const hooks = ['APT::Update::Pre-Invoke', 'APT::Update::Post-Invoke', 'APT::Update::Post-Invoke-Success'];
    const settings = {
      'Dir::State': join(this.#folder, 'state'),
      'Dir::State::status': join(this.#folder, 'status'),
      'Dir::Cache': join(this.#folder, 'cache'),
      'Dir::Cache::pkgcache': 'pkgcache.bin',
      'Dir::Log': this.#folder,
      'Debug::NoLocking': 'true',
      'APT::Install-Recommends': 'false',
      'APT::Sandbox::User': 'root',
      'Acquire::Languages': 'none',
      'Acquire::Retries': '3',
    };
    const lines = Object.entries(settings).map(([name, value]) => `${name} "${value}";`);
    writeFileSync(join(this.#folder, 'apt.conf'), [...hooks.map((hook) => `#clear ${hook};`), ...lines, ''].join('\n'));
    this.#job.progress('Reading the package lists', null);
    await this.#run('read the package lists', ['update']);
  }

  #run(what: string, words: string[], onLine?: (line: string) => void): Promise<void> {
    return runTool(
      this.#job,
      what,
      [programPath('apt-get'), '-q', '-c', join(this.#folder, 'apt.conf'), ...words],
      onLine,
    );
  }
}

function packagesIn(folder: string): string[] {
  return readdirSync(folder).flatMap((name) => (name.endsWith('.deb') ? [join(folder, name)] : []));
}
