#!/usr/bin/python3 -B
# Stands in for wsl.exe. Its options are a subset of those in microsoft/WSL's wsl.h, and any other is an error. Like the
# real one it reports on standard output with translated labels, in UTF-16 unless WSL_UTF8 is 1.
import os, shutil, sys, tarfile
from linux_system import HERE, create_system, log_call, setting, system_command

REGISTRY = os.path.join(HERE, 'distributions')


def finish(text, status=0):
    encoding = 'utf-8' if os.environ.get('WSL_UTF8') == '1' else 'utf-16-le'
    sys.stdout.buffer.write((text + '\n').replace('\n', '\r\n').encode(encoding))
    sys.exit(status)


def fail(text, code):
    finish(f'{text}\nFehlercode: Wsl/{code}', 255)


def parse(words, valued, switches=()):
    found = {}
    while words and words[0] != '--exec':
        word = words.pop(0)
        if word in valued and words:
            found[word] = words.pop(0)
        elif word in switches:
            found[word] = True
        else:
            fail(f'Ungültiges Befehlszeilenargument: {word}', 'E_INVALIDARG')
    return found


def registered(name):
    if not os.path.isdir(os.path.join(REGISTRY, name)):
        fail('Es ist keine Distribution mit dem angegebenen Namen vorhanden.', 'Service/WSL_E_DISTRO_NOT_FOUND')
    return os.path.join(REGISTRY, name)


def register(name, location, options):
    if os.path.exists(os.path.join(REGISTRY, name)):
        fail('Der Name ist bereits vergeben.', 'Service/RegisterDistro/ERROR_ALREADY_EXISTS')
    create_system(os.path.join(REGISTRY, name))
    open(os.path.join(location, 'ext4.vhdx'), 'x').close()
    with open(os.path.join(REGISTRY, name, 'version'), 'w') as version:
        version.write(options.get('--version', '1'))


def run(words):
    options = parse(words, ('--distribution', '--user', '--cd'))
    folder = registered(options.get('--distribution', 'default'))
    if options.get('--user') != 'root' or len(words) < 2:
        fail('The stand-in runs only --user root --exec.', 'E_INVALIDARG')
    inside = ['--bind', '/', '/windows', '--dir', '/run/WSL', '--setenv', 'WSL_INTEROP', '/run/WSL/1_interop']
    command = system_command(folder, inside + ['--chdir', options.get('--cd', '/mnt/c')], words[1:])
    os.execv(command[0], command)


log_call()
first, *rest = sys.argv[1:]
if first == '--version' and not rest:
    finish(f'WSL-Version: {setting("version", "2.6.1.0")}\nKernelversion: 6.6.87.2-1')
elif first == '--list' and parse(rest, (), ('--verbose',)):
    names = os.listdir(REGISTRY) if os.path.isdir(REGISTRY) else []
    rows = [f'  {name}    Wird ausgeführt    {setting(f"distributions/{name}/version", "")}' for name in names]
    finish('\n'.join(['  NAME    STATUS    VERSION', '* Ubuntu    Beendet    1', *rows]))
elif first == '--import' and len(rest) >= 3:
    if not tarfile.is_tarfile(rest[2]):
        fail('Importfehler.', 'Service/RegisterDistro/WSL_E_IMPORT_FAILED')
    register(rest[0], rest[1], parse(rest[3:], ('--version',)))
elif first == '--install' and rest[:1] == ['Debian']:
    options = parse(rest[1:], ('--name', '--location', '--version'), ('--no-launch',))
    register(options['--name'], options['--location'], options)
elif first == '--export' and len(rest) == 2:
    with tarfile.open(rest[1], 'w') as archive:
        archive.add(os.path.join(registered(rest[0]), 'version'), 'version')
elif first == '--unregister' and len(rest) == 1:
    shutil.rmtree(registered(rest[0]))
elif first == '--terminate' and len(rest) == 1:
    registered(rest[0])
else:
    run([first, *rest])
