#!/usr/bin/python3 -B
# Stands in for Apple's container. Its options are a subset of those in apple/container's Flags.swift and command
# reference, and any other is an error. A machine outlives its client, as one that belongs to the service does.
import json, os, re, signal, stat, subprocess, sys
from linux_system import HERE, create_system, log_call, setting, system_command

MACHINES = os.path.join(HERE, 'machines')
RUN_OPTIONS = '--name --label --progress --network --cpus --memory --user --cap-add --workdir --entrypoint --volume'


def fail(text, status=1):
    print('Error: ' + text, file=sys.stderr)
    sys.exit(status)


def parse(words, valued='', switches=''):
    found = {}
    while words and words[0].startswith('-'):
        word = words.pop(0)
        if word not in valued.split() + switches.split():
            fail(f"Unknown option '{word}'", 64)
        found.setdefault(word, []).append(words.pop(0) if word in valued.split() else True)
    return found


def image_folder(name):
    return os.path.join(HERE, 'images', name.replace('/', '_'))


def volume(text):
    source, target, *options = text.split(':')
    if options not in ([], ['ro']) or not os.path.exists(source):
        fail(f'invalid volume {text}')
    if not (os.path.isdir(source) or stat.S_ISSOCK(os.stat(source).st_mode)):
        fail('the stand-in shares only folders and sockets')
    return ['--ro-bind' if options else '--bind', source, target]


def run(words):
    options = parse(words, RUN_OPTIONS, '--rm --no-dns')
    name = options['--name'][0]
    patterns = {'--name': r'[a-zA-Z0-9][\w.-]{1,62}', '--cpus': r'\d+', '--memory': r'\d+[KMGTP]?', '--user': '0:0',
                '--progress': 'auto|none|ansi|plain|color', '--cap-add': 'CAP_[A-Z_]+'}
    for option, pattern in patterns.items():
        if option in options and not re.fullmatch(pattern, options[option][0]):
            fail(f'invalid value for {option}', 64)
    if not os.path.isdir(image_folder(words[0])):
        fail(f'cannot pull {words[0]}')
    inside = ['--unshare-net'] if options.get('--network') == ['none'] else []
    inside += [word for text in options.get('--volume', []) for word in volume(text)]
    inside += ['--die-with-parent', '--chdir', options['--workdir'][0]]
    command = system_command(image_folder(words[0]), inside, options['--entrypoint'] + words[1:])
    os.makedirs(MACHINES, exist_ok=True)
    service = os.fork()
    if service:
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(service, 0)[1]))
    os.setsid()
    labels = dict(label.split('=', 1) for label in options.get('--label', []))
    with open(os.path.join(MACHINES, name), 'x') as record:
        json.dump({'id': name, 'configuration': {'id': name, 'labels': labels}, 'pid': os.getpid()}, record)
    status = subprocess.call(command, stdin=subprocess.DEVNULL)
    if '--rm' in options:
        os.remove(os.path.join(MACHINES, name))
    sys.exit(status)


def delete(name):
    try:
        machine = json.load(open(os.path.join(MACHINES, name)))
        os.remove(os.path.join(MACHINES, name))
        if 'pid' in machine:
            os.killpg(machine['pid'], signal.SIGKILL)
    except OSError:
        fail(f'container {name} not found')


def build(words):
    options = parse(words, '--tag', '--no-cache')
    folder = image_folder(options['--tag'][0])
    create_system(folder)
    for line in open(os.path.join(words[0], 'Dockerfile')):
        if line.startswith('RUN '):
            subprocess.run(system_command(folder, [], ['/bin/sh', '-c', line[4:]]), check=True)


log_call()
words = sys.argv[1:]
command = words.pop(0) + (' ' + words.pop(0) if sys.argv[1] in ('system', 'image') else '')
if command == 'system version' and parse(words, '--format') == {'--format': ['json']}:
    server = f'container-apiserver version {setting("version", "1.2.2")} (build: release, commit: af405ff)'
    print(json.dumps([{'appName': 'container', 'version': '1.2.2'}, {'appName': 'container-apiserver', 'version': server}]))
elif command == 'system start' and parse(words, '', '--enable-kernel-install'):
    open(os.path.join(HERE, 'running'), 'w').close()
elif setting('running', None) is None:
    fail('XPC connection error: Connection invalid')
elif command == 'system status' and parse(words, '--format'):
    print('{"status":"running"}')
elif command == 'image inspect' and not parse(words):
    print('[{}]') if os.path.isdir(image_folder(words[0])) else fail(f'image not found: {words[0]}')
elif command == 'list' and parse(words, '--format', '--all'):
    names = os.listdir(MACHINES) if os.path.isdir(MACHINES) else []
    print(json.dumps([json.load(open(os.path.join(MACHINES, name))) for name in names]))
elif command == 'delete' and parse(words, '', '--force'):
    delete(words[0])
elif command == 'build':
    build(words)
elif command == 'run':
    run(words)
else:
    fail(f'Unexpected arguments: {sys.argv[1:]}', 64)
