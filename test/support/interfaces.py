"""Message packages as other releases define them, built for real, and a client that runs with them installed."""

import contextlib
import json
import os
import subprocess
import sys
from types import SimpleNamespace

from sim_nodes.messages import topics
from sim_nodes.messages.layouts import BUNDLED, interface

TYPES = {service.name: service.type for service in topics.CONTROL_SERVICES}


def install(folder, package, types, edits):
    """Build some of a package's types, each after its `edits` of (old, new). Return the folder for PYTHONPATH."""
    for name in types:
        kind = name.partition("/")[0]
        definition = (BUNDLED / package / f"{name}.{kind}").read_text()
        if name in edits:
            assert edits[name][0] in definition
            definition = definition.replace(*edits[name])
        (folder / package / kind).mkdir(parents=True, exist_ok=True)
        (folder / package / f"{name}.{kind}").write_text(definition)
    prefix = folder / f"{package}-built"
    subprocess.run([sys.executable, "-m", "sim_nodes.ros.interfaces.build", folder / package, prefix], check=True)
    return str(prefix / "python")


def python_path(*folders):
    return os.pathsep.join([*folders, *filter(None, [os.environ.get("PYTHONPATH")])])


def filled(message, fields):
    """A double underscore in a field's name stands for a dot. A list of dicts stands for messages."""
    for name, value in fields.items():
        *path, last = name.split("__")
        parent = message
        for part in path:
            parent = getattr(parent, part)
        if isinstance(value, list) and isinstance(value[0], dict):
            element = parent.get_fields_and_field_types()[last].removeprefix("sequence<").removesuffix(">")
            value = [filled(interface(element.replace("/", "/msg/"))(), item) for item in value]
        setattr(parent, last, value)
    return message


@contextlib.contextmanager
def client_process(**environment):
    """Yield a function that calls a control service from another process. One process can load only one release."""
    pipe = subprocess.PIPE
    command = [sys.executable, __file__]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=os.environ | environment) as process:

        def call(service, **fields):
            print(json.dumps([service, fields]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline(), object_hook=lambda found: SimpleNamespace(**found))

        yield call


def _as_json(value):
    if hasattr(value, "get_fields_and_field_types"):
        return {name: getattr(value, name) for name in value.get_fields_and_field_types()}
    return value.tolist()


if __name__ == "__main__":
    from sim_nodes.testing import Probe

    with Probe() as probe:
        for line in sys.stdin:
            service, fields = json.loads(line)
            type = interface(TYPES[service])
            response = probe.call(service, type, filled(type.Request(), fields))
            print(json.dumps(response, default=_as_json), flush=True)
