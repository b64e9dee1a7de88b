"""Loaded by every Python on a lab host, to keep the bytecode of what Ansible sends.

A module arrives as sources, which are compiled on every run. On an emulated machine that takes longer than most
modules' work.
"""

import _imp
import marshal
import os
import zipimport
from importlib.machinery import SourceFileLoader

DIRECTORY = f"/dev/shm/lab-bytecode-{os.geteuid()}"
source_to_code = SourceFileLoader.source_to_code


def compile_once(path, source):
    kept = f"{DIRECTORY}/{_imp.source_hash(0, source).hex()}"
    try:
        with open(kept, "rb") as file:
            code = marshal.loads(file.read())
    except OSError:
        code = compile(source, path, "exec", dont_inherit=True)
        try:
            os.makedirs(DIRECTORY, mode=0o700, exist_ok=True)
            with open(f"{kept}.{os.getpid()}", "wb") as file:
                marshal.dump(code, file)
            os.replace(file.name, kept)
        except OSError:
            pass
    _imp._fix_co_filename(code, path)
    return code


def load(loader, source, path, **options):
    return source_to_code(loader, source, path, **options) if options else compile_once(path, source)


zipimport._compile_source = compile_once
SourceFileLoader.source_to_code = load
