#!/usr/bin/python3
"""Prints the arguments of `podman run` that give a container what a DaemonSet's only container gets, one on each line."""

import sys

import yaml

with open(sys.argv[1]) as file:
    pod = yaml.safe_load(file)["spec"]["template"]["spec"]
(container,) = pod["containers"]
security = container["securityContext"]
paths = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
assert security["seccompProfile"]["type"] == "RuntimeDefault"

words = ["--pid=host"] * pod["hostPID"] + ["--read-only", "--read-only-tmpfs=false"] * security["readOnlyRootFilesystem"]
words += [f"--cap-{verb}={name}" for verb in ("drop", "add") for name in security["capabilities"][verb]]
words += [f"--volume={paths[m['name']]}:{m['mountPath']}:{'ro' if m['readOnly'] else 'rw'}" for m in container["volumeMounts"]]
words += [f"--memory={container['resources']['limits']['memory'].removesuffix('i')}", container["image"], *container["args"]]
print(*words, sep="\n")
