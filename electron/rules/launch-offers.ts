import type { Choice } from '../contract/prompts.ts';
import { SCOPES, type Scope } from '../contract/requests.ts';
import { plural, reveal } from '../contract/text.ts';
import type { Pack } from '../policy/packs.ts';
import { learnedScope } from '../policy/suggest.ts';
import { PACK_PREFIX } from '../policy/targets.ts';
import type { LaunchOffer } from './box-rules.ts';
import { PLATFORM } from './files.ts';
import { PROJECT_FILE, type ProjectFile } from './project-file.ts';
import type { Records } from './records.ts';
import type { Setting } from './surroundings.ts';

/** A card must show all that it approves. More than this is for the command line. */
const MOST_DETAIL = 4000;

/** The first use of `Intl` takes 15 ms, so it is left until there is an offer. */
const inWords = (items: string[]): string => new Intl.ListFormat('en-GB').format(items);

function choice(target: string, label: string, readOnly: boolean): Choice {
  return { target, label, readOnly, broad: false, covers: { count: 0, examples: [] } };
}

function packsChoice(packs: Pack[]): Choice {
  const target = packs.map(({ name }) => PACK_PREFIX + name).join(' ');
  return choice(
    target,
    inWords(packs.map(({ label }) => label)),
    packs.every(({ readOnly }) => readOnly),
  );
}

/** One card for all the packs that a project calls for. The person can narrow it to any one of them. */
export function packOffers(open: Pack[], setting: Setting, grant: (pack: Pack, scope: Scope) => void): LaunchOffer[] {
  const { records, repository, packs } = setting;
  // A remote alone raises no card: many runs never reach it, and those that do get the same offer then.
  if (!open.some((pack) => packs.fileOf(pack) !== undefined)) return [];
  const signs = new Map(open.map((pack) => [pack, packs.calledForBy(pack)]));
  const offered = open.filter((pack) => signs.get(pack) !== null);
  const all = packsChoice(offered);
  const past = { approvals: records.answers.approvals(), project: repository, platform: PLATFORM };
  const scopes = offered.map(({ name, readOnly }) =>
    learnedScope('connect', { target: PACK_PREFIX + name, readOnly }, past),
  );
  const { scope = 'project', because = null } = scopes.find((each) => each.scope === 'project') ?? scopes[0] ?? {};
  const reach = (pack: Pack): string => {
    const targets = [...packs.index(pack, 'hosts').clauses.map(({ target }) => target), ...pack.folders];
    return `${pack.title}${pack.readOnly ? ', for reading only' : ''}: ${targets.join(', ')}`;
  };
  const shown = (): void => {
    for (const { name } of offered) records.answers.noteOffered(repository, name);
  };
  const choices = offered.length > 1 ? [all, ...offered.map((pack) => packsChoice([pack]))] : [all];
  return [
    {
      kind: 'connect',
      target: all.target,
      reason: `This project has ${inWords(offered.map((pack) => signs.get(pack) ?? ''))}`,
      detail: offered.map(reach).join('; '),
      offer: { choices, suggestion: { target: all.target, scope }, scopes: [...SCOPES], because },
      shown,
      settle({ effect, target, scope: chosen }) {
        // Declining an offer forbids nothing: its hosts ask when they are needed.
        records.store.durably(shown);
        const accepted = effect === 'allow' ? target.split(' ') : [];
        for (const pack of offered) if (accepted.includes(PACK_PREFIX + pack.name)) grant(pack, chosen);
      },
    },
  ];
}

export function projectPolicyOffers(file: ProjectFile, records: Records): LaunchOffer[] {
  const { pending, digest, declined } = file.describe();
  const detail = pending.map(reveal).join('\n');
  if (pending.length === 0 || declined || detail.length > MOST_DETAIL) return [];
  const target = file.file;
  const choices = [choice(target, `apply ${plural(pending.length, 'change')} from ${PROJECT_FILE}`, false)];
  return [
    {
      kind: 'policy',
      target,
      reason: `The project's ${PROJECT_FILE} loosens its policy. A box or a commit may have written it`,
      detail,
      offer: { choices, suggestion: { target, scope: 'project' }, scopes: ['project'], because: null },
      shown: () => undefined,
      settle({ effect }) {
        if (effect === 'allow') file.approve(digest);
        else file.decline(digest);
        records.announce();
      },
    },
  ];
}
