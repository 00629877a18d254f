import { VitrineError } from '../../contract/errors.ts';
import type { DevContainerReview } from '../../contract/images.ts';
import { reveal } from '../../contract/text.ts';
import { decodeText } from '../../policy/settings-text.ts';
import type { SettingTable } from '../../store/settings.ts';
import type { Project } from '../../system/project.ts';
import { digestOf } from '../../system/short-names.ts';
import type { Asker } from '../job.ts';
import { imageName, isArchive } from '../source.ts';
import { USUAL_PATH, type Image, type ImageStore, type Wanted } from '../store.ts';
import { buildDevContainer, recipeOf } from './build.ts';
import { readDefinition, withLocalVariables, type Definition } from './definition.ts';
import { askedByImage, leftOutOf, portsOf, settingsOf, type DevSettings } from './settings.ts';

const MOST_APPROVALS = 32;

/** By digest. An approval is `built` once it has been used for a build that read the whole project. */
type Approvals = Record<string, 'given' | 'built' | undefined>;

function wantedFor(definition: Definition, repository: string): Wanted {
  const { config, dockerfile, file, files } = definition;
  if (dockerfile === null && Object.keys(config.features ?? {}).length === 0) {
    const name = imageName(config.image ?? '', '/', '/');
    if (name.includes(':') && !isArchive(name)) return { name, stamp: '' };
    throw new VitrineError('usage', `${reveal(file)} cannot be used: its "image" must be one in a registry.`);
  }
  // A change to a command or a variable needs no build.
  const others = [...files]
    .filter(([path]) => path !== file)
    .map(([path, { content }]) => [path, content.toString('hex')]);
  const stamp = digestOf(JSON.stringify([recipeOf({ ...definition, folder: repository }, '/'), others]), 32);
  const build: Wanted['build'] = (job) => buildDevContainer(definition, job);
  return { name: `dev container ${stamp.slice(0, 6)} of ${repository}`, stamp, build };
}

/** A project's dev container, as its files were at one moment. */
export class DevContainer {
  readonly #definition: Definition;
  readonly #wanted: Wanted;
  readonly #store: ImageStore;
  readonly #settings: SettingTable;
  readonly #key: string;

  static find(project: Project, store: ImageStore, settings: SettingTable): DevContainer | null {
    const definition = readDefinition(project.folder);
    return definition && new DevContainer(definition, project.repository, store, settings);
  }

  static of(project: Project, store: ImageStore, settings: SettingTable): DevContainer {
    const found = DevContainer.find(project, store, settings);
    if (found) return found;
    throw new VitrineError(
      'not-found',
      `${project.folder} has no .devcontainer/devcontainer.json or .devcontainer.json.`,
    );
  }

  private constructor(definition: Definition, repository: string, store: ImageStore, settings: SettingTable) {
    this.#definition = definition;
    this.#wanted = wantedFor(definition, repository);
    this.#store = store;
    this.#settings = settings;
    this.#key = `dev-container-approvals:${repository}`;
  }

  #approvals(): Approvals {
    return (this.#settings.value(this.#key) ?? {}) as Approvals;
  }

  #record(state: 'given' | 'built'): void {
    const { digest } = this.#definition;
    const others = Object.entries(this.#approvals()).filter(([each]) => each !== digest);
    this.#settings.setValue(this.#key, Object.fromEntries([...others.slice(-MOST_APPROVALS), [digest, state]]));
  }

  /** The digest does not cover the rest of the project, which such a build can run. So each of those is approved anew. */
  #isApproved(again: boolean): boolean {
    const state = this.#approvals()[this.#definition.digest];
    return state === 'given' || (state === 'built' && !again && this.#store.kept(this.#wanted) !== null);
  }

  approve(digest: string): void {
    if (digest !== this.#definition.digest)
      throw new VitrineError('conflict', 'The dev container has changed since you read it. Read it again.');
    this.#record('given');
  }

  review(): DevContainerReview {
    const { digest, config, dockerfile, file, hostVariables, files } = this.#definition;
    // One zero byte in a comment must not hide a recipe from the person who approves it.
    const textOf = (path: string, content: Buffer): string | null =>
      path === file
        ? decodeText(content, file)
        : path === dockerfile?.path || !content.includes(0)
          ? content.toString()
          : null;
    const shown = [...files].map(([path, { content }]) => ({ path, text: textOf(path, content) }));
    const unseen = shown.filter(({ text }) => text === null).map(({ path }) => path);
    const ports = portsOf([config]);
    const does = [
      this.#wanted.build
        ? "It is built by podman or Docker, with your registry logins. The build uses the engine's network, so no rule or card applies to it."
        : `It pulls ${this.#wanted.name}, with your registry logins.`,
      ...(dockerfile?.context === '.'
        ? ['The build can read and run every file of the project, even those that are denied to boxes.']
        : []),
      ...(unseen.length > 0
        ? [`The build can run these, which are not text and so are not shown: ${unseen.join(', ')}.`]
        : []),
      ...(ports.length > 0 ? [`Each box publishes ${ports.join(', ')} on this machine's loopback.`] : []),
    ];
    return {
      digest,
      approved: this.#isApproved(false),
      isForOneBuild: dockerfile?.context === '.',
      does,
      leftOut: leftOutOf([config], hostVariables),
      files: shown,
    };
  }

  async image(asker: Asker, again = false): Promise<Image> {
    if (!this.#isApproved(again)) {
      throw new VitrineError(
        'refused',
        `${reveal(this.#definition.file)} needs your approval, since a box could have written it. Read it in New box, or with: vitrine images approve`,
      );
    }
    // A build that fails uses the approval too, or a box could make it fail and then choose what the next one runs.
    return this.#store.get(this.#wanted, asker, again).finally(() => {
      if (this.#definition.dockerfile?.context === '.') this.#record('built');
    });
  }

  settingsOn(image: Image): DevSettings & { ports: number[]; leftOut: string[] } {
    const { config, folder } = this.#definition;
    const { value: ofImage, hostVariables: itsOwn } = withLocalVariables(askedByImage(image.devContainer), folder);
    const hostVariables = [...new Set([...this.#definition.hostVariables, ...itsOwn])];
    const all = [...(ofImage ?? []), config];
    const unread = ofImage ? [] : ["the image's devcontainer.metadata label: it is malformed or too large"];
    // Only the file was approved, so only its ports are published.
    const ports = portsOf([config]);
    const others = portsOf(all).filter((port) => !ports.includes(port));
    const unpublished = others.map((port) => `the image's port ${port}: name it in forwardPorts`);
    return {
      ...settingsOf(all, { PATH: USUAL_PATH, ...image.env }),
      ports,
      leftOut: [...leftOutOf(all, hostVariables), ...unpublished, ...unread],
    };
  }
}
