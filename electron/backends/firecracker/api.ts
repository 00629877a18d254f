import { request } from 'node:http';
import type { Socket } from 'node:net';
import { VitrineError } from '../../contract/errors.ts';
import { reveal } from '../../contract/text.ts';
import { bootArguments, type Machine } from '../vm/machine.ts';

export type ApiRequest = readonly [path: string, body: Record<string, unknown>];

const MAX_FAULT_BYTES = 1000;

/** The PUT requests that build and start the machine, in order. None adds a network interface. */
export function apiRequests(machine: Machine, vsockPath: string): ApiRequest[] {
  const { kernel, initramfs } = machine;
  return [
    ['/machine-config', { vcpu_count: machine.cpus, mem_size_mib: machine.memoryMib, smt: false }],
    [
      '/boot-source',
      { kernel_image_path: kernel, initrd_path: initramfs, boot_args: bootArguments('vsock', ['reboot=k']) },
    ],
    ...machine.disks.map(({ name, path, isReadOnly, lasts }): ApiRequest => [
      `/drives/${name}`,
      // The initramfs mounts the root, so no drive is the root device.
      {
        drive_id: name,
        path_on_host: path,
        is_root_device: false,
        is_read_only: isReadOnly,
        ...(lasts && { cache_type: 'Writeback' }),
      },
    ]),
    ['/vsock', { guest_cid: 3, uds_path: vsockPath }],
    ['/actions', { action_type: 'InstanceStart' }],
  ];
}

/** Sends one request over a connection that is already open. */
export function put(socket: Socket, [path, body]: ApiRequest): Promise<void> {
  const payload = JSON.stringify(body);
  const headers = {
    accept: 'application/json',
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(payload),
  };
  return new Promise((resolve, reject) => {
    const sent = request({ method: 'PUT', path, headers, createConnection: () => socket }, (response) => {
      let fault = '';
      response.on('data', (bytes: Buffer) => (fault = (fault + bytes.toString()).slice(0, MAX_FAULT_BYTES)));
      response.on('error', reject).on('end', () => {
        if (response.statusCode === 204) resolve();
        else reject(new VitrineError('unavailable', `Firecracker refused ${path}: ${reveal(fault)}`));
      });
    });
    sent.on('error', reject).end(payload);
  });
}
