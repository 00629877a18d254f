import type { Preview } from '../../contract/boxes.ts';
import type { Access } from '../../contract/rules.ts';
import { DEV_CONTAINER } from '../../contract/images.ts';
import { plural, PUBLIC_WEB } from '../../contract/text.ts';
import { PROJECT_FILE } from '../../rules/project-file.ts';
import { isWithin } from '../../system/paths.ts';
import { fixedDenialsNotice } from './file-access.ts';
import type { Intent } from './intent.ts';

const WORKSPACES = {
  worktree: 'Works in a new worktree of this repository, and can commit to it.',
  live: 'Reads and writes this folder.',
  draft: 'Works on a draft of this folder. Nothing changes until you apply it.',
  copy: 'Works on a copy of this folder. Nothing changes until you apply it.',
};

function listed(items: string[]): string {
  const shown = [...new Set(items)];
  const rest = shown.length > 4 ? [plural(shown.splice(3).length, 'other')] : [];
  return new Intl.ListFormat('en').format([...shown, ...rest]);
}

function signIn({ profile, clientEnv, setup, backend, options }: Intent): string {
  const getsKeys = backend.declared.enforcedNetwork;
  const variable = profile.keys.flatMap((key) => key.from).find((name) => clientEnv[name]);
  if (getsKeys && variable) return `Uses your ${variable}. The key stays outside; the box holds a placeholder.`;
  if (getsKeys && setup.secrets.some(({ targets }) => targets.some((target) => profile.modelHosts.includes(target))))
    return 'Uses the key from your set-up. It stays outside; the box holds a placeholder.';
  const subscription = profile.setup.subscriptionVariables.find((name) => name in setup.env);
  if (subscription && options.remote === undefined) return `Uses your ${subscription}, which lives in the box.`;
  const keptHere = subscription ? `Your ${subscription} is not sent. ` : '';
  return getsKeys
    ? `${keptHere}Uses a key from Secrets if there is one. Otherwise it signs in inside the box, and that token lives there.`
    : `${keptHere}Gets no keys or secrets, because its network is open. A sign-in that it uses lives in the box.`;
}

function programs({ image, options }: Intent): string {
  if (!image) return `Runs the tools on ${options.remote ?? 'your PATH'}.`;
  const name = image.name === DEV_CONTAINER ? "the project's dev container" : image.name;
  return `Runs on ${name}, where it can install packages, with your agent and the tools in your home.`;
}

/** Says in plain words what the box would reach. */
export function previewOf(intent: Intent, markedAt: number | null, secrets: Access['secrets']): Preview {
  const { policy, profile, project, backend } = intent;
  const holdings = policy.holdings(markedAt);
  const granted = holdings.filter(
    ({ rule, effect, why }) => effect === 'allow' && (rule !== null || why.includes(PROJECT_FILE)),
  );
  const denied = holdings.filter(({ effect, overruled }) => effect === 'deny' && overruled === null);
  const isModelReached = (target: string): boolean =>
    policy.decide({ kind: 'connect', target }, markedAt).effect === 'allow';
  const denials = (kinds: string[]): string => {
    const targets = denied
      .filter(({ kind }) => kinds.includes(kind))
      .map(({ target }) => (isWithin(target, project.folder) ? target.replace(project.folder, '.') : target));
    return targets.length > 0 ? ` It is denied ${listed(targets)}.` : '';
  };
  const paths = granted.filter(({ kind }) => kind === 'read' || kind === 'write').map(({ target }) => target);
  const hosts = [
    ...[...profile.modelHosts, ...profile.hosts].filter(isModelReached),
    ...granted.filter(({ kind }) => kind === 'connect').map(({ target }) => target),
  ];
  const reachable = listed(
    hosts.map((host) =>
      host
        .replace(/:443$/, '')
        .replace(/^pack:(.*)/, 'the $1 pack')
        .replace(/^site:/, '')
        .replace(PUBLIC_WEB, 'public web pages'),
    ),
  );
  const limit = policy.limitedKinds().includes('connect') ? ', if your administrator permits it' : '';
  const network =
    hosts.length > 0 ? `Reaches ${reachable}. Any other host asks you${limit}.` : `Every host asks you first${limit}.`;
  const fixedDenials = backend.declared.heldFiles ? null : fixedDenialsNotice(policy, project.folder);
  return {
    project: project.folder,
    repository: project.repository,
    reach: [
      {
        topic: 'files',
        text:
          WORKSPACES[intent.options.workspace === 'worktree' ? 'worktree' : intent.workspace] +
          (paths.length > 0 ? ` Also has ${listed(paths)}.` : '') +
          denials(['read', 'write']),
      },
      {
        topic: 'network',
        text: backend.declared.enforcedNetwork
          ? network + denials(['connect', 'send'])
          : 'The network is open: nothing asks.',
      },
      ...(profile.agent ? [{ topic: 'sign-in' as const, text: signIn(intent) }] : []),
      ...(backend.declared.enforcedNetwork ? secrets : []).map(({ name, hosts: bound }) => ({
        topic: 'sign-in' as const,
        text: `Can use your secret ${name} with ${listed(bound.map((host) => host.replace(/:443$/, '')))}, and never sees its value.`,
      })),
      {
        topic: 'hidden',
        text: `${programs(intent)} Apart from your set-up, your other files, keys and variables are out of reach${
          backend.declared.heldFiles ? ' until you allow them' : ''
        }.`,
      },
    ],
    setup: intent.setup.items,
    notices: [
      ...intent.notices.filter((notice) => !intent.setup.notices.includes(notice)),
      ...(fixedDenials === null ? [] : [fixedDenials]),
      ...(markedAt !== null ? [MARKED_NOTICE] : []),
    ],
  };
}

export const MARKED_NOTICE =
  'A box in this project was given private data, so every way out asks again. `vitrine clear` lifts that.';
