// Builds a dev container with the reference command line and the person's own engine, from the files that they approved.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { messageOf, VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { findProgram } from '../../system/search-path.ts';
import { randomId } from '../../system/short-names.ts';
import { runProgram, type Job } from '../job.ts';
import type { Definition } from './definition.ts';

/** What an engine needs. A feature can ask the builder for any variable that it has, so DOCKER_PASSWORD and its like stay out. */
const FOR_THE_ENGINE =
  /^(PATH|HOME|USER|LANG|TMPDIR|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS|TLS_VERIFY|API_VERSION|BUILDKIT|DEFAULT_PLATFORM)|BUILDX_(BUILDER|CONFIG)|BUILDKIT_HOST|BUILDAH_(ISOLATION|FORMAT|RUNTIME|LAYERS)|CONTAINER_(HOST|CONNECTION|SSHKEY)|CONTAINERS_\w*CONF|STORAGE_(DRIVER|OPTS)|REGISTRY_AUTH_FILE|(https?|no)_proxy|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS)$/i;

/** All that the builder is given of the file. */
export function recipeOf({ config, dockerfile, folder }: Definition, copy: string): object {
  const { image, build, features, overrideFeatureInstallOrder, containerUser, remoteUser } = config;
  const source = dockerfile
    ? {
        build: {
          dockerfile: join(copy, dockerfile.path),
          context: dockerfile.context === '.' ? folder : join(copy, dockerfile.context),
          args: build?.args,
          target: build?.target,
        },
      }
    : { image };
  return { ...source, features, overrideFeatureInstallOrder, containerUser, remoteUser };
}

function programOf(names: string[], { env, work }: Job, remedy: string): string {
  const [found] = names.flatMap((name) => findProgram(name, env.PATH ?? '', work) ?? []);
  if (found !== undefined) return found;
  throw new VitrineError('unavailable', `building it needs ${names.join(' or ')} on your PATH. ${remedy}`);
}

/** Resolves to an archive of the image. */
export async function buildDevContainer(definition: Definition, asked: Job): Promise<string> {
  const builder = programOf(['devcontainer'], asked, 'Install it with: npm install --global @devcontainers/cli');
  const engine = programOf(['podman', 'docker'], asked, 'Install one of them.');
  const job = {
    ...asked,
    env: Object.fromEntries(Object.entries(asked.env).filter(([name]) => FOR_THE_ENGINE.test(name))),
  };
  const copy = join(job.work, 'project');
  for (const [path, { content, isProgram }] of definition.files) {
    mkdirSync(dirname(join(copy, path)), { recursive: true });
    writeFileSync(join(copy, path), content, { mode: isProgram ? 0o755 : 0o644 });
  }
  const config = join(copy, definition.file);
  writeFileSync(config, JSON.stringify(recipeOf(definition, copy)));

  const tag = `localhost/vitrine-dev-container:${randomId(6)}`;
  const archive = join(job.work, 'built.tar');
  let output = '';
  const tell = (text: string): void => {
    output = (output + stripVTControlCharacters(text)).slice(-16_000);
    const step = [...text.matchAll(/STEP \d+\/\d+.{0,80}|\[[\w -]*\d+\/\d+\] .{0,80}/g)].at(-1)?.[0];
    if (step !== undefined) job.progress(`Building the dev container: ${reveal(step)}`);
  };
  job.progress('Building the dev container');
  try {
    const options = ['--workspace-folder', copy, '--config', config, '--docker-path', engine, '--image-name', tag];
    await runProgram(job, [builder, 'build', ...options], tell).catch((error: unknown) => {
      // The builder's own last words only say that the engine failed.
      const lines = output
        .split('\n')
        .filter((line) => line.trim() !== '' && !/^\s+at |^\{"outcome"|Command failed: /.test(line));
      const said = lines.slice(-5).map((line) => line.replace(/^\[[\d:.TZ-]+\] /, '').trim());
      throw new VitrineError('failed', `its build failed: ${reveal(said.join(' / ').slice(-900)) || messageOf(error)}`);
    });
    await runProgram(job, [engine, 'save', '--output', archive, tag]);
    return archive;
  } finally {
    await runProgram({ ...job, signal: AbortSignal.timeout(30_000) }, [engine, 'rmi', tag]).catch(() => undefined);
  }
}
