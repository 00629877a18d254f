import type { Command } from 'commander';
import type { Client } from '../../contract/api.ts';
import type { BackendReport, ProbeResult } from '../../contract/backends.ts';
import { messageOf } from '../../contract/errors.ts';
import { clientEnvironment } from '../../control/connect.ts';
import { withBroker } from '../connection.ts';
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

async function doctor(client: Client, { json, selfTest }: { json?: boolean; selfTest?: boolean }): Promise<void> {
  const { backends, defaultBackend, notes } = await client.call('doctor.report', { clientEnv: clientEnvironment() });
  for (const probed of backends) {
    const [report, probes] = selfTest ? await withSelfTest(client, probed) : [probed, undefined];
    const { backend, available, reason, capabilities, warnings, version, verified } = report;
    if (json) printJson({ backend, available, reason, capabilities, warnings, version, verified, probes });
    else
      process.stdout.write(
        `${describe(report, backend === defaultBackend)}\n${probes?.map(describeProbe).join('') ?? ''}`,
      );
  }
  notes.forEach(say);
}

export function register(program: Command): void {
  program
    .command('doctor')
    .description('say what each back end enforces on this machine, or why it is unavailable')
    .option('--json', 'one object for each back end')
    .option('--self-test', 'try the promises in real boxes, with harmless canaries')
    .action((options: { json?: boolean; selfTest?: boolean }) => withBroker((client) => doctor(client, options)));
}
