// The objects that Vitrine gives Kubernetes, and what a pod's status means. Pure.
import type { RemoteOf } from '../../contract/remotes.ts';
import { reveal } from '../../contract/text.ts';
import type { Exit } from '../backend.ts';
import { HELPER_FOLDER, type Labels, type Wanted } from './transport.ts';

const OURS = { 'app.kubernetes.io/managed-by': 'vitrine' };

/** Lives as long as the shell that the broker starts, and two minutes if there never is one. */
const KEEPER = `trap exit TERM; n=0
until [ -s ${HELPER_FOLDER}/shell ]; do n=$((n + 1)); [ $n -le 120 ] || exit 0; sleep 1; done
read -r shell < ${HELPER_FOLDER}/shell; while kill -0 $shell 2> /dev/null; do sleep 1; done`;

/** For the helper, which lays out files and then drops them all for the command. The baseline standard allows each. */
const CAPABILITIES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'KILL', 'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID'];

export const DENY_ALL = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  metadata: { name: 'vitrine-deny-all', labels: OURS },
  spec: { podSelector: { matchLabels: OURS }, policyTypes: ['Ingress', 'Egress'] },
};

export function podFor(remote: RemoteOf<'kubernetes'>, labels: Labels, wanted: Wanted): object {
  const { name, limits, seconds, isControl } = wanted;
  const asked = {
    ...(limits.cpus !== undefined && { cpu: `${Math.ceil(limits.cpus * 1000)}m` }),
    ...(limits.memoryBytes !== undefined && { memory: String(limits.memoryBytes) }),
  };
  const container = {
    name: 'box',
    image: remote.image,
    command: ['sh', '-c', KEEPER],
    resources: { requests: { cpu: '100m', memory: '128Mi', ...asked }, limits: asked },
    securityContext: {
      runAsUser: 0,
      runAsGroup: 0,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'], add: CAPABILITIES },
    },
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { ...(!isControl && OURS), ...labels } },
    spec: {
      containers: [container],
      hostname: 'vitrine',
      restartPolicy: 'Never',
      activeDeadlineSeconds: seconds,
      terminationGracePeriodSeconds: 1,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      runtimeClassName: remote.runtimeClass,
    },
  };
}

interface Said {
  reason?: string;
  message?: string;
}

export interface Pod {
  metadata: { deletionTimestamp?: string };
  status: Said & {
    phase?: string;
    conditions?: (Said & { type: string; status: string })[];
    containerStatuses?: { state?: { waiting?: Said; terminated?: Said } }[];
  };
}

const words = ({ reason, message }: Said): string => reveal([reason, message].filter(Boolean).join(': ').slice(0, 400));

/** Why it is not running yet, where that is more than the usual moment. `isHopeless` where waiting will not help. */
export function obstacleOf({ status }: Pod): { why: string; isHopeless: boolean } | null {
  const waiting = status.containerStatuses?.[0]?.state?.waiting;
  if (waiting && waiting.reason !== 'ContainerCreating')
    return { why: words(waiting), isHopeless: /BackOff|Invalid|Never|Error$/.test(waiting.reason ?? '') };
  const unplaced = status.conditions?.find(({ type, status: holds }) => type === 'PodScheduled' && holds === 'False');
  return unplaced ? { why: words(unplaced), isHopeless: false } : null;
}

/** Why it has ended or is about to. A pod that is no longer listed is null. */
export function endOf(pod: Pod | null): Exit['cause'] {
  const byPlatform = (what: string): Exit['cause'] => ({ reason: 'platform', detail: `Its pod ${what}.` });
  if (pod === null) return byPlatform('was deleted');
  const { metadata, status } = pod;
  const terminated = status.containerStatuses?.[0]?.state?.terminated;
  const disruption = status.conditions?.find(({ type }) => type === 'DisruptionTarget');
  if (disruption) return byPlatform(`was evicted (${words(disruption)})`);
  if (terminated?.reason === 'OOMKilled') return { reason: 'limit', detail: 'Its pod ran out of memory.' };
  if (metadata.deletionTimestamp) return byPlatform('was deleted');
  return status.phase === 'Failed'
    ? byPlatform(`failed (${words(status.reason ? status : (terminated ?? {}))})`)
    : undefined;
}
