import './new-box.css';
import { Play } from 'lucide-react';
import { useEffect, useLayoutEffect, useRef, useState, type KeyboardEvent, type ReactElement } from 'react';
import { flushSync } from 'react-dom';
import type { Box, ProfileSummary, StartInput } from '../../electron/contract/boxes.ts';
import { messageOf } from '../../electron/contract/errors.ts';
import { NO_IMAGE, SUGGESTED_IMAGE } from '../../electron/contract/images.ts';
import { call, platform, useQuery } from '../broker.ts';
import { ForkTasks } from '../forks/ForkTasks.tsx';
import { SystemPicker } from '../images/SystemPicker.tsx';
import { SUBMIT_LABEL } from '../keys.ts';
import { useDoctor } from '../ladder/doctor.ts';
import { KeyFiles } from '../rules/KeyFiles.tsx';
import { LaunchPacks } from '../rules/LaunchPacks.tsx';
import { useStore } from '../store.ts';
import {
  Button,
  Checkbox,
  Loaded,
  Loading,
  Notice,
  NumberField,
  Page,
  Segmented,
  Select,
  TextField,
  Untrusted,
} from '../ui/index.ts';
import { AgentPicker } from './AgentPicker.tsx';
import { ConversationPicker } from './ConversationPicker.tsx';
import { useForm, type Filled } from './form.ts';
import { Isolation } from './Isolation.tsx';
import { isDemo, launch } from './launch.ts';
import { MakeProfile } from './MakeProfile.tsx';
import { MoreOptions } from './MoreOptions.tsx';
import { ProjectPicker } from './ProjectPicker.tsx';
import { ProjectSettings } from './ProjectSettings.tsx';
import { Reach } from './Reach.tsx';
import { SetupPanel } from './SetupPanel.tsx';
import { StartProgress } from './StartProgress.tsx';
import { Welcome } from './Welcome.tsx';
import { WORKSPACES, WORKTREE } from './workspaces.ts';

const MOST_RECENT = 5;
const MOST_FORKS = 32;
/** No remote's name has a space. */
const HERE = 'This machine';
const SHELL_PREFIX = platform === 'win32' ? ['cmd.exe', '/c'] : ['sh', '-c'];

interface FormProps {
  recent: { project: string; profile: string }[];
  profiles: ProfileSummary[];
  reloadProfiles: () => void;
}

function Form({ recent, profiles, reloadProfiles }: FormProps): ReactElement {
  const settings = useStore((state) => state.settings);
  const filled = useForm();
  const { chosen, project = recent[0]?.project, profileName, task = '', command = '', forks = 1 } = filled;
  const { backend = settings.backend, tasks = [], extras = {}, bare = false } = filled;
  const [openNetwork, setOpenNetwork] = useState(false);
  const [pickedAgent, setPickedAgent] = useState(false);
  const [starting, setStarting] = useState(false);
  const [failure, setFailure] = useState<string | null>(null);
  const fill = (change: Filled): void => {
    useForm.setState(change);
    setFailure(null);
  };

  const doctor = useDoctor();
  const remotes = Object.keys(settings.remotes);
  const remote = remotes.find((name) => name === filled.remote);
  const report =
    remote !== undefined
      ? undefined
      : doctor.data?.backends.find((each) => each.backend === (backend ?? doctor.data?.defaultBackend));
  const usual = profiles.find(
    ({ name }) => name === (profileName ?? recent.find((each) => each.project === project)?.profile),
  );
  const profile =
    usual ?? profiles.find(({ agent, installed }) => agent && installed) ?? (profiles[0] as ProfileSummary);
  const { takesCommand } = profile;
  const hasProgram = profile.installed || remote !== undefined;
  const canBeLive = forks === 1 && remote === undefined && !(report?.available && !report.capabilities.live);
  const outside =
    useQuery(
      'conversations.list',
      project !== undefined && profile.agent ? { cwd: project, project, profile: profile.name } : null,
    ).data ?? [];
  const conversation = outside.find(({ id }) => id === filled.conversation)?.id;
  // The box that this form is starting is no neighbour.
  const isAtWork = ({ state }: Box): boolean => state !== 'ended' && !(starting && state === 'starting');
  const neighbour = useStore(({ boxes }) =>
    boxes.find((box) => box.project === project && box.workspace === 'live' && isAtWork(box) && box.branch !== null),
  );
  // Two agents in one folder would edit each other's work.
  const avoidsNeighbour = neighbour !== undefined && settings.workspace === 'live' && !conversation;
  const wanted = filled.wanted ?? (avoidsNeighbour ? 'worktree' : settings.workspace);
  const isOnRealFiles = (kind: string): boolean => kind === 'live' || kind === 'worktree';
  const workspace = isOnRealFiles(wanted) && !canBeLive ? 'draft' : wanted;
  const workspaces = [...WORKSPACES, WORKTREE];
  const needsConsent = report?.available === true && !report.capabilities.enforcedNetwork;
  // Whether a cluster or a provider closes a box is known only once the box is there.
  const mayBeOpen = remote !== undefined && settings.remotes[remote]?.kind !== 'ssh';

  const remembered = useQuery('projects.settings', project === undefined ? null : { cwd: project, project }).data;
  const typedImage = filled.images?.[project ?? ''];
  // An empty field shows the suggestion.
  const chosenImage = typedImage?.trim() === '' ? SUGGESTED_IMAGE : typedImage;
  const image = typedImage ?? remembered?.image ?? NO_IMAGE;

  const input: StartInput | null =
    project === undefined
      ? null
      : {
          cwd: project,
          project,
          profile: profile.name,
          workspace,
          bare,
          image: chosenImage,
          backend: remote === undefined ? (backend ?? undefined) : undefined,
          remote,
          openNetwork: (needsConsent || mayBeOpen) && openNetwork,
        };
  // The preview does not depend on the command, so typing one does not ask for it again.
  const previewed = input && hasProgram ? { ...input, command: takesCommand ? [...SHELL_PREFIX, ''] : [] } : null;
  const preview = useQuery('boxes.preview', previewed, {
    topics: ['rules', 'secrets', 'backends'],
    revision: useStore(({ boxes }) => boxes.filter(({ lights }) => lights.privateData).length),
    keepPrevious: true,
  });
  // The person repairs a settings file in another window, and the broker does not watch those files.
  useEffect(() => {
    addEventListener('focus', preview.reload);
    return () => removeEventListener('focus', preview.reload);
  }, [preview.reload]);
  const blocked = preview.data?.setup.find(({ state }) => state === 'blocked');
  const ready =
    input !== null &&
    preview.error === null &&
    blocked === undefined &&
    hasProgram &&
    (!takesCommand || command.trim() !== '') &&
    (!needsConsent || openNetwork);

  const run = (): void => {
    if (!ready || starting) return;
    setStarting(true);
    setFailure(null);
    const work = takesCommand
      ? { command: [...SHELL_PREFIX, command] }
      : { task: (profile.agent && task.trim()) || undefined, conversation };
    launch({ ...input, ...extras, ...work }, forks, profile.agent ? tasks.slice(0, forks) : [])
      .then(() =>
        chosenImage === undefined
          ? undefined
          : call('projects.configure', { cwd: input.cwd, project, image: chosenImage }),
      )
      .then(() => useForm.setState((now) => (now === filled ? {} : now), true))
      .catch((error: unknown) => setFailure(messageOf(error)))
      .finally(() => setStarting(false));
  };
  // A number field hands over what was typed only when it loses the focus, and the form must then be drawn with it.
  const runLatest = useRef(run);
  useLayoutEffect(() => {
    runLatest.current = run;
  });
  const onKeyDownCapture = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    const field = event.target as HTMLElement;
    flushSync(() => field.blur());
    field.focus();
    runLatest.current();
  };

  const projects = [
    ...new Set([...(chosen === undefined ? [] : [chosen]), ...recent.map((each) => each.project)]),
  ].slice(0, MOST_RECENT);
  return (
    <div className="new-box" onKeyDownCapture={onKeyDownCapture}>
      <div className="new-box-scroll">
        <div className="new-box-form">
          {!settings.welcomed && <Welcome doctor={doctor} />}
          <ProjectPicker
            projects={projects}
            value={project}
            onChange={(folder) => fill({ project: folder, profileName: profile.name })}
            onChosen={(folder) => fill({ chosen: folder, project: folder, profileName: profile.name })}
          />
          {project !== undefined && <KeyFiles project={project} />}
          <AgentPicker
            profiles={profiles}
            value={profile}
            isRemote={remote !== undefined}
            onChange={(next) => {
              setPickedAgent(true);
              fill({ profileName: next });
            }}
            onCheckAgain={reloadProfiles}
          />
          {profile.agent && hasProgram && project !== undefined && (
            <TextField
              label="Task"
              rows={2}
              autoFocus={!pickedAgent}
              placeholder="Optional. Leave it empty to talk to the agent in its terminal."
              value={task}
              onChange={(next) => fill({ task: next })}
            />
          )}
          <ConversationPicker
            conversations={outside}
            value={conversation}
            onChange={(id) => fill({ conversation: id })}
          />
          {takesCommand && (
            <TextField
              label="Command to run"
              mono
              placeholder="npm test"
              value={command}
              onChange={(next) => fill({ command: next })}
            />
          )}
          {takesCommand && (
            <MakeProfile
              command={command}
              onMade={(name) => {
                reloadProfiles();
                fill({ profileName: name });
              }}
            />
          )}
          <div className="field">
            <div className="launch-options">
              <Segmented
                label="Workspace"
                hideLabel={false}
                options={workspaces.map((option) => ({
                  ...option,
                  disabled: isOnRealFiles(option.value) && !canBeLive,
                }))}
                value={workspace}
                onChange={(next) => fill({ wanted: next })}
              />
              <NumberField
                label="Forks"
                minValue={1}
                maxValue={MOST_FORKS}
                step={1}
                value={forks}
                onChange={(count) => fill({ forks: count || 1 })}
              />
              {remotes.length > 0 && (
                <Select
                  label="Runs on"
                  options={[HERE, ...remotes].map((name) => ({ value: name, label: name }))}
                  value={remote ?? HERE}
                  onChange={(next) => {
                    setOpenNetwork(false);
                    fill({ remote: next });
                  }}
                />
              )}
              {remote === undefined && (
                <Isolation
                  value={backend ?? doctor.data?.defaultBackend ?? null}
                  onChange={(next) => fill({ backend: next })}
                />
              )}
            </div>
            <p className="field-note">
              {forks > 1
                ? `${forks} boxes each work on their own ${workspace}. Compare them, and keep the best.`
                : remote === undefined && workspaces.find(({ value }) => value === workspace)?.description}
              {remote !== undefined &&
                ` The project is sent off this machine, to ${remote}. Nothing here changes until you apply.`}
              {neighbour && isOnRealFiles(workspace) && (
                <>
                  {' '}
                  <Untrusted text={neighbour.name} /> is already working in the project itself.
                </>
              )}
            </p>
          </div>
          {mayBeOpen && (
            <Checkbox isSelected={openNetwork} onChange={setOpenNetwork}>
              Allow an open network, in case {remote} cannot close it. With this, the box gets no keys or secrets.
            </Checkbox>
          )}
          {project !== undefined && (report?.capabilities.images === true || image !== NO_IMAGE) && (
            <SystemPicker
              key={`system of ${project}`}
              project={project}
              value={image}
              isDraft={!isOnRealFiles(workspace)}
              onChange={(next) => fill({ images: { ...filled.images, [project]: next } })}
            />
          )}
          {forks > 1 && profile.agent && (
            <ForkTasks count={forks} tasks={tasks} onChange={(next) => fill({ tasks: next })} />
          )}
          <MoreOptions
            value={extras}
            onChange={(next) => fill({ extras: next })}
            limits={report?.capabilities.limits}
          />
          {project !== undefined && <ProjectSettings key={project} project={project} profile={profile} />}
          {project !== undefined && !takesCommand && <LaunchPacks project={project} />}
          {needsConsent && (
            <Checkbox isSelected={openNetwork} onChange={setOpenNetwork}>
              This back end cannot hold the network. Run with it open.
            </Checkbox>
          )}
          {report && !report.available ? (
            <Notice
              tone="danger"
              action={
                <Button size="small" isPending={doctor.loading} onPress={doctor.reload}>
                  Check again
                </Button>
              }
            >
              <Untrusted text={report.reason ?? `${report.backend} is not available here.`} multiline />
            </Notice>
          ) : (
            (failure === null || failure !== preview.error) && <Reach preview={preview} />
          )}
          <SetupPanel preview={preview} bare={bare} onBare={(next) => fill({ bare: next })} />
        </div>
      </div>
      <div className="new-box-foot">
        {starting && remembered && <StartProgress repository={remembered.project} />}
        {failure !== null && (
          <Notice tone="danger">
            <Untrusted text={failure} multiline />
          </Notice>
        )}
        <div className="row">
          <span className="grow muted small">
            {blocked && <Untrusted text={`Settle “${blocked.name}” under Your set-up first.`} />}
          </span>
          <kbd>{SUBMIT_LABEL}</kbd>
          <Button variant="primary" className="run" icon={Play} isDisabled={!ready} isPending={starting} onPress={run}>
            {forks > 1 ? `Run ${forks} forks` : 'Run'}
          </Button>
        </div>
      </div>
    </div>
  );
}

/** Agents first, then the shell, then a bare command. */
const rank = ({ agent, takesCommand }: ProfileSummary): number => (agent ? 0 : takesCommand ? 2 : 1);

export function NewBoxPage({ initialProject }: { initialProject: string | undefined }): ReactElement {
  const profiles = useQuery('profiles.list', {});
  const recent = useQuery('projects.recent', {});
  useEffect(() => {
    if (initialProject !== undefined) useForm.setState({ chosen: initialProject, project: initialProject });
  }, [initialProject]);
  return (
    <Page title="New box" flush>
      <Loaded query={profiles}>
        {(all) =>
          recent.loading ? (
            <Loading />
          ) : (
            <Form
              recent={recent.data?.filter(({ project }) => !isDemo(project)) ?? []}
              profiles={all.toSorted((a, b) => rank(a) - rank(b))}
              reloadProfiles={profiles.reload}
            />
          )
        }
      </Loaded>
    </Page>
  );
}
