# What both stand-ins share: a Linux system with its own root user, made of this machine's /usr under real bubblewrap.
# It has this machine's network unless told otherwise, as a WSL distribution does.
import json, os, sys

HERE = os.path.dirname(os.path.realpath(sys.argv[0]))

# A test has one user id, so becoming another user is played by a user namespace, which also drops root's powers.
SETPRIV = '''#!/bin/sh
[ "$1 $3 $5 $6" = "--reuid --regid --clear-groups --" ] || { echo "setpriv: unexpected $*" >&2; exit 1; }
user=$2 group=$4; shift 6
exec /usr/bin/unshare --map-user="$user" --map-group="$group" -- "$@"
'''
# drvfs is played by a bind mount from the host's tree, where the setting `drive` may name a folder as C:.
# A disk is played by a folder, which its file names. A copy of the file names another's, so that folder is copied too.
MOUNT = '''#!/bin/sh
if [ "$1 $2" = "-o loop,noinit_itable" ]; then
  read -r inode folder < "$3" && [ -d "$folder" ] || { echo "mount: $3 has no file system" >&2; exit 32; }
  if [ "$inode" != "$(stat -c %i "$3")" ]; then
    copy=$(mktemp -d /etc/disk-XXXXXX) && cp -a "$folder/upper" "$copy" && folder=$copy || exit 32
    echo "$(stat -c %i "$3") $folder" > "$3"
  fi
  exec /usr/bin/mount -n --bind "$folder" "$4"
fi
[ "$1 $2 $3" = "-t drvfs -o" ] || exec /usr/bin/mount -n "$@"
case $5 in C:*) set -- "$1" "$2" "$3" "$4" "$(cat /usr/local/sbin/drive)$(printf %s "${5#C:}" | tr '\\\\' /)" "$6"
  # On a Windows drive every file of the person's can be run.
  chmod -f +x "/windows$5/guest";; esac
[ $# = 6 ] && [ -d "/windows$5" ] || { echo "mount: special device $5 does not exist" >&2; exit 32; }
for option in $(echo "$4" | tr , ' '); do
  case $option in ro|rw|metadata|uid=*|gid=*) ;; *) echo "mount: bad option $option" >&2; exit 32;; esac
done
/usr/bin/mount -n --bind "/windows$5" "$6" || exit
case $4 in ro*) exec /usr/bin/mount -n -o remount,bind,ro "$6";; esac
'''
MKFS = '''#!/bin/sh
[ "$1 $2 $3 $4" = "-q -m 0 -E" ] && [ $# = 6 ] && [ -s "$6" ] || { echo "mkfs.ext4: unexpected $*" >&2; exit 1; }
/usr/sbin/mkfs.ext4 -n "$@" && echo "$(stat -c %i "$6") $(mktemp -d /etc/disk-XXXXXX)" > "$6"
'''
INSTALLER = '#!/bin/sh\necho "${0##*/} $*" >> /etc/installed\n'


def setting(name, default):
    path = os.path.join(HERE, name)
    return open(path).read() if os.path.exists(path) else default


def log_call():
    with open(os.path.join(HERE, 'calls'), 'a') as calls:
        calls.write(json.dumps(sys.argv[1:]) + '\n')


def create_system(folder):
    for name in ('etc', 'sbin'):
        os.makedirs(os.path.join(folder, name), exist_ok=True)
    for name, text in {'setpriv': SETPRIV, 'mount': MOUNT, 'mkfs.ext4': MKFS, 'apt-get': INSTALLER, 'npm': INSTALLER, 'drive': setting('drive', '')}.items():
        path = os.path.join(folder, 'sbin', name)
        with open(path, 'w') as program:
            program.write(text)
        os.chmod(path, 0o755)


def system_command(folder, options, command):
    words = ['/usr/bin/bwrap', '--unshare-user', '--unshare-pid', '--uid', '0', '--gid', '0', '--cap-add', 'ALL']
    words += ['--ro-bind', '/usr', '/usr', '--ro-bind', folder + '/sbin', '/usr/local/sbin', '--bind', folder + '/etc', '/etc']
    for name in ('bin', 'sbin', 'lib', 'lib64'):
        words += ['--symlink', 'usr/' + name, '/' + name]
    for path in ('/etc/alternatives', '/etc/ld.so.cache', '/etc/ssl/certs'):
        words += ['--ro-bind-try', path, path]
    words += ['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp', '--dir', '/run', '--dir', '/mnt', '--clearenv']
    words += ['--setenv', 'PATH', '/usr/local/sbin:/usr/sbin:/usr/bin']
    return words + options + ['--'] + command
