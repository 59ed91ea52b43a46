#!/usr/bin/python3
"""Prints, one on each line, the arguments of `podman run` that give what a DaemonSet gives its only container."""

import sys

import yaml

with open(sys.argv[1]) as file:
    pod = yaml.safe_load(file)["spec"]["template"]["spec"]
(container,) = pod["containers"]
security = container["securityContext"]
paths = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
assert security["seccompProfile"]["type"] == "RuntimeDefault"

words = ["--pid=host"] * pod["hostPID"]
words += ["--read-only", "--read-only-tmpfs=false"] * security["readOnlyRootFilesystem"]
words += [f"--cap-{verb}={name}" for verb in ("drop", "add") for name in security["capabilities"][verb]]
for mount in container["volumeMounts"]:
    words.append(f"--volume={paths[mount['name']]}:{mount['mountPath']}:{'ro' if mount['readOnly'] else 'rw'}")
words.append(f"--memory={container['resources']['limits']['memory'].removesuffix('i')}")
print(*words, container["image"], *container["args"], sep="\n")
