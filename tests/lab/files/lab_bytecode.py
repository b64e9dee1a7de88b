"""Loaded by every Python on a lab host, to keep the bytecode of what Ansible sends.

A module arrives as a zip file of sources, and zipimport compiles each of them twice on every run.
On an emulated machine that takes longer than most modules' work.
"""

import _imp
import marshal
import os
import zipimport

DIRECTORY = f"/dev/shm/lab-bytecode-{os.geteuid()}"
compile_source = zipimport._compile_source


def compile_once(path, source):
    kept = f"{DIRECTORY}/{_imp.source_hash(0, source).hex()}"
    try:
        with open(kept, "rb") as file:
            code = marshal.loads(file.read())
    except OSError:
        code = compile_source(path, source)
        try:
            os.makedirs(DIRECTORY, mode=0o700, exist_ok=True)
            with open(f"{kept}.{os.getpid()}", "wb") as file:
                marshal.dump(code, file)
            os.replace(file.name, kept)
        except OSError:
            pass
    _imp._fix_co_filename(code, path)
    return code


zipimport._compile_source = compile_once
