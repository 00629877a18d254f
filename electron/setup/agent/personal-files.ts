// Instructions, skills and plugins. They are shown read-only where they are, so their size costs nothing.
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import type { Launch } from '../contribution.ts';
import { shortPath, type Findings } from '../findings.ts';
import { entriesOf, isFile, readText, References } from './references.ts';

/** How many rules or commands in one folder are searched for imports. */
const MOST_TEXTS = 100;

/** What every agent is told about where it is. */
export const BOX_NOTE = `You are running inside a Vitrine box, a sandbox on the person's computer. The project is yours to work on.
When a command pauses on a file outside the project or on a network host, the person is being asked: wait for it.
"Permission denied", or a refusal that names Vitrine, means that they or their rules said no. Do not look for a way round it. Say what you needed and why, and go on with what you can.
The box has a /tmp of its own. If a file that the person names there is missing, ask them to move it into the project or their home folder.
Values that contain "vitrine_placeholder" work as they are. "left-out-by-vitrine" marks a secret that was withheld; the person can see why with \`vitrine brought\`.`;

/** Where the person keeps what the agent would find at `name` in home. */
export function sourceOf(name: string, { home, profile, clientEnv }: Launch): string {
  for (const { variable, from, to } of profile.setup.moves) {
    const folder = clientEnv[variable];
    if (folder && isAbsolute(folder) && `${name}/`.startsWith(`${from}/`))
      return join(folder, to, name.slice(from.length));
  }
  return join(home, name);
}

function foldersAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...foldersAbove(parent)];
}

function bringInstructions(launch: Launch, references: References, findings: Findings): void {
  const { home, profile, bare } = launch;
  const { instructions } = profile.setup;
  const name = instructions.find((each) => !bare && existsSync(sourceOf(each, launch))) ?? instructions[0];
  if (name === undefined) return;
  const target = join(home, name);
  const real = bare ? null : references.resolve(sourceOf(name, launch));
  const why = `your instructions for ${profile.title}`;
  const own = real === null ? '' : readText(real);
  if (own === null || profile.flags.some(({ add }) => add.includes('{note}'))) {
    if (real !== null) references.show(real, target, why);
  } else {
    const content = `${own}${own === '' ? '' : '\n\n'}${BOX_NOTE}\n`;
    findings.contribution.files.push({ target, content, ...(real !== null && { copyOf: real }) });
  }
  if (real === null) return;
  const source = shortPath(sourceOf(name, launch), home);
  findings.list('brought', 'Instructions', source);
  if (own === null)
    findings.contribution.notices.push(
      `${source} cannot be read as UTF-8 text of at most 1 MiB. The box has it as it is, and asks for the files that it imports. The agent may not be told that it is in a box.`,
    );
  references.followImports(real, target);
}

export function bringPersonalFiles(launch: Launch, references: References, findings: Findings): void {
  const { home, profile, project } = launch;
  const { plugins, skills, ancestorInstructions, leftOut } = profile.setup;
  bringInstructions(launch, references, findings);
  if (launch.bare) return;
  const why = `your set-up for ${profile.title}`;
  const singly = skills.flatMap((folder) =>
    entriesOf(sourceOf(folder, launch)).flatMap(({ name }) => (name.startsWith('.') ? [] : [`${folder}/${name}`])),
  );
  for (const name of [...profile.personal, ...singly, ...plugins]) {
    const [source, target] = [sourceOf(name, launch), join(home, name)];
    const real = references.resolve(source);
    if (real === null) continue;
    const isOwnState = real === target && profile.state.some((folder) => isWithin(dirname(real), join(home, folder)));
    if (isOwnState) findings.contribution.shown.push({ path: real, why, isAgentState: true });
    else references.show(real, target, why);
    // Settings name these files by the path that they have outside.
    references.show(real, source, why);
    const detail = 'The box can read all of it, and change none.';
    if (plugins.includes(name)) {
      for (const entry of entriesOf(real)) {
        const folder = join(real, entry.name);
        references.plugins.add(folder);
        // The search below follows no link, and may stop before it comes to this plugin.
        if (isFile(join(folder, '.env'))) references.envFiles.add(join(folder, '.env'));
      }
      const searched = references.searchPlugins(real) ? 'its .env files' : 'the .env files near its top';
      findings.list('brought', shortPath(source, home), `${detail} Only ${searched} are searched for secrets.`);
      continue;
    }
    findings.list('brought', shortPath(source, home), detail);
    references.followLinks(real, target, why);
    const texts = entriesOf(real)
      .filter((entry) => entry.name.endsWith('.md'))
      .slice(0, MOST_TEXTS);
    for (const entry of texts) {
      const text = references.resolve(join(real, entry.name));
      if (text !== null) references.followImports(text, join(target, entry.name));
    }
  }
  for (const folder of ancestorInstructions.length > 0 ? foldersAbove(project.folder) : []) {
    // The folder may be a repository that somebody else wrote, so its instructions choose nothing beyond it.
    const projectHolding = (path: string): string | null =>
      launch.projectHolding(path) ?? (isWithin(path, folder) && !isWithin(home, folder) ? folder : null);
    const above = new References({ ...launch, projectHolding }, findings);
    for (const path of ancestorInstructions.map((name) => join(folder, name)).filter(existsSync)) {
      const real = above.resolve(path, path);
      if (real === null) continue;
      above.show(real, path, 'instructions in a folder above the project');
      findings.list('brought', shortPath(path, home), 'These instructions are in a folder above the project.');
      above.followImports(real, path);
    }
  }
  for (const { path, title, why: detail, advice } of leftOut) {
    if (existsSync(sourceOf(path, launch))) findings.list('left-out', title, detail, { advice });
  }
}
