#!/usr/bin/env bats
# Memory and queues run out on the real driver. The report must say who holds them, and a case that only looks the same
# must not get that cause.

bats_require_minimum_version 1.5.0
load scene
load json
load causes

memory() {
    scene <<'END'
until_true vram_is_free
# setpriv starts kfdload itself, since that user may not be allowed to enter the checkout.
SLURM_JOB_ID=77 setsid -w bash -c 'setpriv --reuid=nobody kfdload name=engine-core alloc=13G ready=orphan.pid await >/dev/null &'
until_true test -e orphan.pid
workload compositor name=compositor graphics=256M,2 ready await
traced next -- kfdload alloc=1G alloc=4G exit=1
kfdprof resources -d 0.2 -p "$(<compositor.pid)" --json resources.json -o resources.txt
kill "$(<orphan.pid)"
finish compositor
until_true vram_is_free
traced kept -- kfdload fill=256M,60,1 exit=1
until_true vram_is_free
traced leak -- kfdload fill=1G,60 sleep=1500 exit=1
until_true vram_is_free
END
}

@test "out of memory names the orphan that holds it, with its program, name, user and job" {
    once memory
    leads next.txt '^1 process.* error: Out of memory' "of the GPU's 1[56][.0-9]* GiB was in use" \
        "kfdload \\($(<orphan.pid), comm engine-core, user nobody, job 77, orphaned, not traced\\) held 13.0 GiB" \
        "If process $(<orphan.pid) should not be on this GPU"
    holds next.json '.findings[0].gpu | .vram_used_bytes >= 13 * 1073741824 and .vram_total_bytes > .vram_used_bytes' \
        ".findings[0].gpu.holders[0] | .pid == $(<orphan.pid) and .kfd_vram_bytes == 13 * 1073741824 and .orphaned and (.traced | not)"
}

@test "a process that filled the GPU itself blames nobody, and has not outgrown its ledger" {
    once memory
    leads leak.txt 'error: Out of memory' 'This process held 1[45].0 GiB'
    never_says leak.txt 'not traced|should not be on this GPU|outgrown|munmap'
    never_says leak.err 'not traced'
}

@test "a recording has the holders, and record says that it names others" {
    once memory
    replays next
    says next.html "kfdload \\($(<orphan.pid)\\).*user nobody, job 77, orphaned"
    says next.err '^The recording names processes that were not traced'
}

@test "resources lists every holder of a GPU, a graphics client too, and what nobody accounts for" {
    once memory
    says resources.txt "^    kfdload \\($(<orphan.pid)\\) +13.0 GiB .*orphaned, not traced$" \
        "^    kfdload \\($(<compositor.pid)\\) +51[2-9] MiB .*comm compositor, user root, a graphics client$" '^    no process '
    holds resources.json '.gpus[0] | .vram_held_bytes + .vram_unaccounted_bytes == .vram_used_bytes
        and .vram_unaccounted_bytes < 1073741824 and (.holders | map(.uses_kfd)) == [true, false]'
}

@test "freed memory that a mapping keeps is named, although the process exits at once" {
    once memory
    leads kept.txt 'error: Out of memory' 'already held 0 B' 'outgrown its ledger' 'mappings probably keep [0-9.]+ GiB' munmap
    replays kept
    "$BUILD/kfdprof" resources -r kept.kfd --json kept-resources.json -o kept-resources.txt
    leads kept-resources.txt '0 B at exit' 'outgrown its ledger'
    holds kept-resources.json '.processes[0].outgrown | .kept_vram_bytes > 1073741824 and .kfd_vram_bytes <= 268435456'
}

queues() {
    scene <<'END'
twelve=(queue=2 queue=2 queue=2 queue=2 queue=2 queue=2 queue=2 queue=2 queue=2 queue=2 queue=2 queue=2)
workload first name=first "${twelve[@]}" ready await
traced fits -- kfdload "${twelve[@]}" sleep=300
workload second name=second "${twelve[@]}" ready await
traced crowded -- kfdload name=server "${twelve[@]::4}" ready=server.pid await=go &
crowded=$!
until_true test -e server.pid
traced late -d 0.3 -p "$(<server.pid)"
touch go
wait $crowded
finish first second
workload copier name=copier queue queue queue queue queue queue queue queue queue queue queue queue queue queue queue queue ready await
traced sdma -- kfdload queue sleep=300
finish copier
END
}

@test "more queues than slots is a finding that names their owners, also for a tracer that comes later" {
    once queues
    for name in crowded late; do
        leads $name.txt 'warning: Too many queues: .* has 28 compute queues for 24 hardware slots' \
            "\\($(<first.pid), comm first, user root, not traced\\)( had)? 12" "\\($(<second.pid), comm second, .*, and this process 4"
        same oversubscription "$(problems $name.json)"
    done
    leads crowded.txt 'The driver logged ".*Runlist is getting oversubscribed'
    replays crowded
}

@test "as many queues as slots is no finding" {
    once queues
    same none "$(problems fits.json)"
}

@test "when the SDMA queues run out, the finding says so and names their owner, and not the doorbells" {
    once queues
    leads sdma.txt 'got ENOMEM from CREATE_QUEUE' 'no free SDMA queue' "\\($(<copier.pid), comm copier, .*\\) had [0-9]+"
    never_says sdma.txt 'doorbell (pages|.*ran out)'
}

@test "when the doorbells run out, the finding says so, in the driver's words too" {
    [[ ${SOAK:-} == 1 ]] || skip "it takes 250 processes, so only make soak runs it"
    new_directory
    scene <<'END'
workload crowd name=crowd doorbells ready await
traced refused -- kfdload queue=2 sleep=1000 exit=1
finish crowd
is_alone() { [[ -z $(ls /sys/class/kfd/kfd/proc) ]]; }
until_true is_alone
END
    leads refused.txt 'got ENOMEM from CREATE_QUEUE' "The GPU's doorbells ran out" 'Failed to allocate process doorbells' \
        '[0-9]{3} processes used KFD' 'comm crowd'
    never_says refused.txt 'no free SDMA queue|limit of 1,024'
}
