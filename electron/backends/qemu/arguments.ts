import { bootArguments, type Machine } from '../vm/machine.ts';

export interface Acceleration {
  kind: 'kvm' | 'emulation';
  /** The host's clock rate. An emulated kernel that has to measure it can hang on a busy host. */
  tscKhz: number;
}

/** Left to itself, QEMU pauses the guest for good when the host's disk is full. */
const writing = (lasts: boolean): string => `werror=report,cache=${lasts ? 'writeback' : 'unsafe'}`;

/** The guest's stream is descriptor 3 and its console is standard output. There is no network device. */
export function qemuArguments(machine: Machine, { kind, tscKhz }: Acceleration): string[] {
  const emulated = [`tsc_early_khz=${tscKhz}`, 'tsc=reliable', 'no_timer_check', 'mitigations=off'];
  return [
    ...['-M', 'microvm,acpi=on,rtc=on', '-nodefaults', '-no-user-config', '-display', 'none', '-no-reboot'],
    ...(kind === 'kvm' ? ['-accel', 'kvm', '-cpu', 'host'] : ['-accel', 'tcg', '-cpu', 'max']),
    ...['-m', machine.memoryMib.toString(), '-smp', machine.cpus.toString()],
    ...['-sandbox', 'on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny'],
    ...['-serial', 'stdio', '-kernel', machine.kernel, '-initrd', machine.initramfs],
    ...['-append', bootArguments('serial', ['reboot=t', ...(kind === 'kvm' ? [] : emulated)])],
    ...machine.disks.flatMap(({ name, path, isReadOnly, lasts }) => [
      '-drive',
      `id=${name},file=${path},format=raw,if=none,file.locking=off,${isReadOnly ? 'readonly=on' : writing(lasts)}`,
      '-device',
      `virtio-blk-device,drive=${name}`,
    ]),
    ...['-device', 'virtio-serial-device,max_ports=2', '-chardev', 'socket,id=host,fd=3'],
    ...['-device', 'virtserialport,chardev=host,nr=1'],
  ];
}
