import { lstatSync, writeFileSync } from 'node:fs';
import { Option, type Command } from 'commander';
import type { Client } from '../../contract/api.ts';
import { BACKEND_NAMES, type BackendName, type BackendReport, type ProbeResult } from '../../contract/backends.ts';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { clientEnvironment } from '../../control/connect.ts';
import { withBroker } from '../connection.ts';
import type { WorkResult } from '../doctor/work.ts';
import { printJson, say } from '../output.ts';

function enforced({ capabilities }: BackendReport): string {
  const names = {
    ownKernel: 'own kernel',
    enforcedNetwork: 'enforced network',
    transparentNetwork: 'transparent network',
    heldFiles: 'held files',
    live: 'live projects',
    drafts: 'instant drafts',
    ports: 'ports',
    exec: 'further commands',
  } as const;
  const has = Object.entries(names).flatMap(([key, name]) => (capabilities[key as keyof typeof names] ? [name] : []));
  return [...has, ...(capabilities.limits.length > 0 ? [`limits (${capabilities.limits.join(', ')})`] : [])].join(', ');
}

function describe(report: BackendReport, isDefault: boolean): string {
  const { backend, available, reason, version, startMs, warnings, verified } = report;
  const facts = [version, startMs !== null && `starts in ${String(Math.round(startMs))} ms`, isDefault && 'default'];
  const known = facts.filter(Boolean).join(', ');
  const lines = [available ? enforced(report) : (reason ?? ''), ...warnings.map((warning) => `! ${warning}`), verified];
  const heading = `${available ? '✓' : '✗'} ${backend}${known ? ` (${known})` : ''}`;
  return [heading, ...lines.flatMap((line) => line.split('\n'))].join('\n    ');
}

function describeProbe({ probe, claimed, holds, detail }: ProbeResult): string {
  return `    ${holds ? '✓' : claimed ? '✗' : '-'} ${probe}${holds ? '' : `: ${detail}`}\n`;
}

function describeWork({ work, outcome, detail }: WorkResult): string {
  const mark = { works: '✓', broken: '!', 'not-tried': '-' }[outcome];
  return `    ${mark} ${work}${detail && `: ${detail.split('\n').map(reveal).join('\n      ')}`}\n`;
}

/** A back end that cannot run its self-test, or breaks a promise in it, is not available. */
async function withSelfTest(client: Client, report: BackendReport): Promise<[BackendReport, ProbeResult[]]> {
  if (!report.available) return [report, []];
  try {
    const probes = await client.call('doctor.selfTest', { backend: report.backend });
    if (probes.every(({ claimed, holds }) => holds || !claimed)) return [report, probes];
    process.exitCode = 1;
    return [{ ...report, available: false, reason: 'It broke a promise that it claims, so it is refused.' }, probes];
  } catch (error) {
    process.exitCode = 1;
    return [{ ...report, available: false, reason: messageOf(error) }, []];
  }
}

interface Flags {
  json?: boolean;
  selfTest?: boolean;
  backend?: BackendName;
  report?: string;
}

async function doctor(client: Client, flags: Flags): Promise<void> {
  if (flags.report !== undefined && lstatSync(flags.report, { throwIfNoEntry: false }))
    throw new VitrineError('conflict', `${reveal(flags.report)} exists already. Remove it, or name another file.`);
  const { backends, defaultBackend, notes } = await client.call('doctor.report', { clientEnv: clientEnvironment() });
  const isTesting = flags.selfTest === true || flags.report !== undefined;
  let findings = '';
  for (const probed of backends.filter(({ backend }) => backend === (flags.backend ?? backend))) {
    const [report, probes] = isTesting ? await withSelfTest(client, probed) : [probed, undefined];
    const { backend, available, reason, capabilities, warnings, version, verified } = report;
    // A box for each tool is too slow to start on every back end.
    const triesWork = isTesting && available && backend === (flags.backend ?? defaultBackend);
    const work = triesWork ? await (await import('../doctor/work.ts')).tryWork(client, report) : undefined;
    const tried = [...(probes ?? []).map(describeProbe), ...(work ?? []).map(describeWork)];
    const text = `${describe(report, backend === defaultBackend)}\n${tried.join('')}`;
    findings += text;
    if (flags.json) printJson({ backend, available, reason, capabilities, warnings, version, verified, probes, work });
    else process.stdout.write(text);
  }
  notes.forEach(say);
  if (flags.report === undefined) return;
  // The notes stay out: they name the person's proxy and folders.
  const text = await (await import('../doctor/report.ts')).reportOf(findings);
  // The current folder may be a project, where a box could have left a link by this name.
  writeFileSync(flags.report, text, { flag: 'wx' });
  say(`Wrote ${reveal(flags.report)}. Private paths, names and variables are left out; read it before you share it.`);
}

export function register(program: Command): void {
  const report = new Option('--report [file]', 'run the self-test, and write a file to attach to a bug report');
  program
    .command('doctor')
    .description('say what each back end enforces on this machine, or why it is unavailable')
    .option('--json', 'one object for each back end')
    .option('--self-test', 'try the promises in real boxes, and then your agents and everyday tools')
    .addOption(new Option('--backend <name>', 'only this back end').choices(BACKEND_NAMES))
    .addOption(report.preset('vitrine-report.txt'))
    .action((flags: Flags) => withBroker((client) => doctor(client, flags)));
}
