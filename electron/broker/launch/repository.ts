// What stands between a box and its project's repository, apart from the gate.
import type { Plan } from '../../backends/plan.ts';
import { messageOf } from '../../contract/errors.ts';
import { guardControlFiles } from '../../gate/control-files.ts';
import { GitGuard } from '../../gate/git-guard.ts';
import type { RepositoryHost } from '../../gate/host.ts';
import type { History } from '../../workspace/history/history.ts';
import type { RunTool } from '../../workspace/prepared.ts';
import type { Intent } from './intent.ts';
import { stagedFilesOf } from './staged-files.ts';

interface Launching {
  intent: Intent;
  plan: Plan;
  notice: (text: string) => void;
  cleanUp: (() => unknown)[];
}

export async function prepareRepository(
  { history, runTool }: { history: History; runTool: RunTool },
  { intent: { project, backend }, plan, notice, cleanUp }: Launching,
): Promise<RepositoryHost> {
  if (!project.git) return {};
  const staged = stagedFilesOf(plan, project.git, runTool);
  if (!plan.git) return { staged };
  const { commonDir } = plan.git;
  const watched = await history.watch(plan.boxId, plan.git, notice).catch((error: unknown) => {
    notice(`The repository's branches could not be saved, so undo cannot restore them: ${messageOf(error)}`);
  });
  if (watched) cleanUp.push(watched.end);
  if (await backend.holdsFiles?.()) return { staged, writesRepository: watched?.noteWrite };
  cleanUp.push(guardControlFiles(commonDir, new GitGuard(commonDir, project.folder, () => true), notice));
  await watched?.withoutGate();
  return {};
}
