import { ArrowUpRight, Info, Plug, Unplug } from 'lucide-react';
import type { ReactElement } from 'react';
import type { Box, Port } from '../../electron/contract/boxes.ts';
import { formatBytes, plural } from '../../electron/contract/text.ts';
import { call, callShell, useQuery } from '../broker.ts';
import { attempt, Button, IconButton, Popover, Tip, useAction, useNow } from '../ui/index.ts';
import { Advice } from './Advice.tsx';
import { Lights } from './Lights.tsx';

const PORTS_IN_BAR = 2;
const USAGE_EVERY_MS = 2000;

export function PortButton({ box, port: { port, hostPort, stopped } }: { box: string; port: Port }): ReactElement {
  const [open, opening] = useAction(() => callShell('shell.openPort', { box, port }));
  const label = stopped
    ? `The server on port ${port} has stopped`
    : hostPort === null
      ? `Publish port ${port} and open it in your browser`
      : `Open port ${port} at 127.0.0.1:${hostPort}`;
  return (
    <span className="port" data-published={hostPort !== null && !stopped}>
      <Tip text={label}>
        <Button
          variant="quiet"
          size="small"
          icon={hostPort === null ? Plug : ArrowUpRight}
          aria-label={label}
          isPending={opening}
          isDisabled={stopped}
          preventFocusOnPress
          onPress={() => open()}
        >
          :{port}
          {hostPort !== null && hostPort !== port && ` → ${hostPort}`}
          {stopped && ' stopped'}
        </Button>
      </Tip>
      {hostPort !== null && (
        <IconButton
          size="small"
          icon={Unplug}
          preventFocusOnPress
          label={`Stop publishing port ${port}`}
          onPress={() => attempt(call('ports.unpublish', { box, port }))}
        />
      )}
    </span>
  );
}

function Ports({ box }: { box: Box }): ReactElement {
  const buttons = box.ports.map((port) => <PortButton key={port.port} box={box.id} port={port} />);
  if (buttons.length <= PORTS_IN_BAR) return <>{buttons}</>;
  return (
    <Popover
      title="Servers in this box"
      trigger={
        <Button variant="quiet" size="small" icon={Plug}>
          {plural(buttons.length, 'port')}
        </Button>
      }
    >
      <div className="port-list">{buttons}</div>
    </Popover>
  );
}

function Usage({ box }: { box: string }): ReactElement | null {
  const { data } = useQuery('boxes.usage', { box }, { revision: useNow(USAGE_EVERY_MS) });
  if (!data) return null;
  return (
    <span className="usage numeric truncate" title="Processor (100% is one core) and memory">
      {Math.round(data.cpuPercent)}% CPU · {formatBytes(data.memoryBytes)}
    </span>
  );
}

export function StatusBar({ box }: { box: Box }): ReactElement {
  const live = box.state !== 'ended';
  return (
    <div className="status-bar" role="group" aria-label="Status">
      <Lights box={box} />
      <span className="grow" />
      {live && <Ports box={box} />}
      {box.notices.length > 0 && (
        <Popover
          title="About this box"
          placement="top end"
          trigger={
            <Button variant="quiet" size="small" icon={Info} aria-label={plural(box.notices.length, 'notice')}>
              {box.notices.length}
            </Button>
          }
        >
          {box.notices.map((notice, index) => (
            <p key={index}>
              <Advice text={notice} project={box.project} />
            </p>
          ))}
        </Popover>
      )}
      {live && <Usage box={box.id} />}
    </div>
  );
}
